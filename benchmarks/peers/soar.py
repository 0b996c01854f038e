"""Real Soar, in this process and with no listening port, as an agent that is shown inputs and decides."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import soar_sml

#: What Soar needs besides the rules under study: it takes rewards, shows its choice, and halts at the end.
HARNESS = """
sp {harness*reward (state <s> ^reward-link <link> ^io.input-link.reward <r>) --> (<link> ^reward.value <r>)}
sp {harness*halt (state <s> ^io.input-link.done true) --> (halt)}
sp {harness*show :i-support (state <s> ^operator.name <n> ^io.output-link <out>) --> (<out> ^chosen <n>)}
"""


class Soar:
    def __init__(self, source: Path, *, harness: bool = True) -> None:
        self.kernel = soar_sml.Kernel.CreateKernelInCurrentThread(True, 0)
        self.kernel.SetAutoCommit(False)
        self.agent = self.kernel.CreateAgent("peer")
        self.agent.SetOutputLinkChangeTracking(False)
        self._link, self._inputs = self.agent.GetInputLink(), dict[str, Any]()
        for line in ["trace --level 0", "soar stop-phase input", "soar timers off"]:
            self.command(line)
        self.command(f"source {{{source.as_posix()}}}")
        for production in HARNESS.strip().splitlines() if harness else ():
            self.command(production)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kernel.Shutdown()

    def command(self, line: str) -> str:
        output: str = self.agent.ExecuteCommandLine(line)
        if not self.agent.GetLastCommandLineResult():
            raise RuntimeError(f"Soar refused `{line}`: {output}")
        return output

    def decide(self, inputs: Mapping[str, Any]) -> str | None:
        """Renew these attributes of the input link, run one decision, and name the operator."""
        for name, value in inputs.items():
            if name in self._inputs:
                self._inputs[name].Update(value)
            else:
                create = {int: "CreateIntWME", float: "CreateFloatWME", str: "CreateStringWME"}[type(value)]
                self._inputs[name] = getattr(self._link, create)(name, value)
        self.agent.Commit()
        self.agent.RunSelf(1)
        output = self.agent.GetOutputLink()
        return output and output.GetParameterValue("chosen")

    def restart(self) -> None:
        """Begin another episode, keeping the rules' values."""
        if "done" in self._inputs:
            self._inputs["done"].Update("false")
            self.agent.Commit()
        self.agent.InitSoar()

    def values(self) -> dict[str, tuple[int, float]]:
        """Each RL rule's updates and value, which Soar prints to six decimals."""
        rows = [line.split() for line in self.command("print --rl").splitlines() if line.strip()]
        return {name.strip("|"): (int(float(updates)), float(value)) for name, updates, value in rows}
