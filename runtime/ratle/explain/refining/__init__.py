"""Refines advice by editing its text. Whatever is judged is what some text compiles to.

| Module                     | Job                                                                     |
|----------------------------|-------------------------------------------------------------------------|
| `edits`, `program`         | Replacements in a text, and a text with its delta and its statements    |
| `source`, `strengths`      | The teacher's own text for an agent's advice, and for learned strengths |
| `numbers`, `rewriting`     | The numbers that may change, and the edits that change structure        |
| `regret`, `rollouts`       | What advice loses in each state: by a policy's values, or in episodes   |
| `features`, `splits`       | What a new test may read, and the best tests                            |
| `arithmetic`, `regression` | Thresholds, coefficients and terms, in comparisons and in SET           |
| `proposals`, `fitting`     | Local search for the edits that lower the `objective`                   |
| `tuning`                   | Coordinate search over numbers                                          |
| `comparing`, `selection`   | Comparisons from shared seeds, and the choices that they decide         |
| `search`                   | DAgger's rounds, and the order of all this                              |
"""
