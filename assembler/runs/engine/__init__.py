"""What moves a run on. Start with `moves.py`, its state machine, and `advancing.py`, its job."""
