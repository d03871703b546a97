"""A contract for import-linter, whose own ones overlook a cycle through a package's __init__."""

from graphlib import CycleError, TopologicalSorter

from importlinter import Contract, ContractCheck, fields, output
from importlinter.application.contract_utils import AlertLevel, remove_ignored_imports


class NoCycles(Contract):
    ignored_imports = fields.SetField(subfield=fields.ImportExpressionField())

    def check(self, graph, verbose):
        remove_ignored_imports(graph, self.ignored_imports, AlertLevel.ERROR)
        imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
        try:
            TopologicalSorter(imports).prepare()
        except CycleError as error:
            return ContractCheck(kept=False, metadata={"cycle": error.args[1][::-1]})
        return ContractCheck(kept=True)

    def render_broken_contract(self, check):
        output.print_error(" -> ".join(check.metadata["cycle"]))
