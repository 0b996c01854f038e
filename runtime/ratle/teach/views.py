"""What the page shows of a session, as JSON values. These run on the agent's thread."""

import time
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from ratle.explain import wording
from ratle.explain.network_policy import AgentPolicy
from ratle.explain.verdicts import verdict_rows
from ratle.teach.editing import changes
from ratle.teach.session import Session
from ratle.training.history import Evaluation
from ratle.training.interrupts import Stopped, interruptible
from ratle.training.scoring import margin_of
from ratle_ir import RatleError, fold

Json = dict[str, Any]

#: At full pace, the shares of the time that frames and verdicts may take. The page waits accordingly.
FRAME_SHARE, VERDICT_SHARE = 0.09, 0.02
#: The seconds that a request costs the server's thread, and the most that one is charged.
REQUEST_COST, MAX_COST = 0.0007, 0.25
#: The most points of the curve and verdicts that are sent, and the states that a verdict rests on.
MOST_POINTS, MOST_VERDICTS, STATES = 400, 200, 1000


def warm_up(session: Session) -> None:
    """Compile the kernels now, and not under the page's first requests. Those will report any fault."""
    with suppress(RatleError):
        session.agent.advance(0, 0)
        frame(session, 0, 0)


def opening(session: Session) -> Json:
    agent, env = session.agent, session.playback.env
    return {
        "environment": agent.task.name.rpartition("/")[2],
        "learner": agent.learner_name,
        "players": agent.task.players,
        "fps": env.metadata.get("render_fps") or 10,
        "threshold": session.trainer.training.threshold,
        "name": session.source.name,
        "run": session.draft.record.run,
        "resume": session.resume_command,
        **asdict(session.draft.current),
    }


def status(session: Session) -> Json:
    agent, trainer = session.agent, session.trainer
    scores, arrivals = agent.history.curve, agent.history.arrivals
    every = len(scores) // MOST_POINTS + 1
    points = [
        row
        for at, row in enumerate(scores)
        if at % every == 0 or at == len(scores) - 1 or row.arrivals != scores[at - 1].arrivals
    ]
    return {
        "version": session.version,
        "steps": agent.steps,
        "episodes": agent.episodes,
        "speed": trainer.speed,
        "pace": trainer.pace,
        "fault": trainer.fault,
        "undo": len(session.past),
        "redo": len(session.undone),
        "revision": session.draft.current.revision,
        "resume": session.resume_command,
        "rules": len(agent.advice.rules),
        "curve": [[row.step, row.mean_return] for row in points],
        "basis": _basis(scores[-1]) if scores else None,
        "arrivals": [{"step": x.step, **changes(x.added, x.removed)} for x in arrivals[-MOST_POINTS:]],
    }


def _basis(row: Evaluation) -> Json:
    return {"margin": margin_of(row), "episodes": row.eval_episodes, "cut_at": row.cut_at}


def frame(session: Session, steps: int, player: int) -> Json:
    start = time.perf_counter()
    session.playback.advance(steps)
    shown = session.playback.show(session.applied.delta, min(player, session.agent.task.players - 1))
    return shown | {"version": session.version, "wait": _wait(session, start, FRAME_SHARE)}


def verdicts(session: Session) -> Json:
    start = time.perf_counter()
    try:
        with interruptible():
            found = verdict_rows(AgentPolicy(session.agent), states=STATES)
    except Stopped:
        raise RatleError("ratle-teach has stopped") from None
    lines = {fold(x.id): x.places[0] for x in session.applied.delta.rules if x.places}
    positions, rows = {x.id: at for at, x in enumerate(session.agent.advice.rules)}, []
    for verdict in found[:MOST_VERDICTS]:
        place = lines.get(fold(verdict.rule))
        unnamed = verdict.rule.startswith("#") and place and place.file == session.source.name
        name = f"line {place.line}" if place and unnamed else verdict.name
        remark = wording.remark(verdict) or wording.CAVEATS.get(verdict.verdict, "")
        shown = {"rules": list(map(fold, verdict.rules)), "position": positions[verdict.rule], "members": []}
        rows.append(verdict.as_json() | shown | {"rule": fold(verdict.rule), "name": name, "remark": remark})
    return {"rules": rows, "more": len(found) - len(rows), "wait": _wait(session, start, VERDICT_SHARE)}


def _wait(session: Session, start: float, share: float) -> float:
    """Seconds until the page should ask again. Below full pace, training has time to spare."""
    cost = min(time.perf_counter() - start + REQUEST_COST, MAX_COST)
    return cost / (share if session.trainer.pace == "full" else 4 * share)
