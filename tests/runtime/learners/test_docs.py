import pytest

from ratle.learners import learner_class
from tests.runtime.support import EXAMPLES


@pytest.mark.parametrize("learner", ["replay", "thesis"])
def test_the_manual_lists_each_setting_with_its_default(learner):
    page = (EXAMPLES.parent / "docs" / "learners.md").read_text(encoding="utf-8")
    for name, field in learner_class(learner).Settings.model_fields.items():
        assert name == "episode_limit" or f"| `{name}` | {field.default} |" in page


def test_the_readme_shows_the_example_that_it_runs():
    readme = (EXAMPLES.parent / "README.md").read_text(encoding="utf-8")
    assert (EXAMPLES / "mountain_car.rtl").read_text(encoding="utf-8") in readme
