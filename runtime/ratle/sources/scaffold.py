"""`--scaffold`: a vocabulary for an environment, for its user to rename and add rules to."""

import ratlec
from ratle.envs.spaces import place
from ratle.envs.task import Task
from ratle.sources.scaffold_actions import action_lines
from ratle.sources.scaffold_inputs import input_lines


def scaffold(task: Task) -> str:
    inputs, (actions, first, last) = list(input_lines(task)), action_lines(task)
    width = max((len(line.text) for line in inputs if len(line.text) <= 60), default=0)
    name, shipped = task.name.replace("\\", "/"), ratlec.vocabulary_for(task.name)
    lines = [
        f"# Advice for {name}. Give each input and action a name that you would say aloud.",
        *[f"# Ready-made names exist: `USE {shipped}` can replace all these declarations."] * bool(shipped),
        f'ENVIRONMENT "{name}"',
        "",
        "# Inputs take the slots of the observation, or of the part that they are FROM, in order. A range",
        "# says where a value usually lies. ONE_OF (Red, Green) names the values 0, 1 and so on.",
        *(f"{line.text:{width}}  # {line.remark}" for line in inputs),
        *(f"# {place(path)} has no numbers, so it is left out." for path in task.slots.left_out),
        "",
        *actions,
        "",
        "# Your rules go here. They need not be complete, or even right: the agent refines them.",
        f"# RULE Example: IF {inputs[0].condition} THEN {last} ELSE {first} END",
    ]
    return "\n".join(lines) + "\n"
