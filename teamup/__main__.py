import sys

from teamup.cli import main

sys.exit(main())
