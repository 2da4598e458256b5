"""import-linter holds the layers. Within a layer, no module may import itself by way of others."""

from graphlib import TopologicalSorter

import grimp


def test_there_is_no_import_circle():
    packages = ("teamup", "skills", "governance", "assembler")
    graph = grimp.build_graph(*packages, exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    # It raises an error that names the circle.
    in_order = list(TopologicalSorter(imports).static_order())
    assert in_order.index("teamup.ground.tenancy") < in_order.index("teamup.ground.db.prepared")
