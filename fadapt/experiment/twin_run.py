"""One seed with `adapt=twin`: the robot's log, learning in its twin, and the policy handed back."""

import warnings
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from typing import Any

from fadapt.adaptation.diagnosis import UnexplainedLog
from fadapt.adaptation.diagnosis.logs import check_length, load_log, save_log
from fadapt.adaptation.diagnosis.nominal import nominal
from fadapt.adaptation.twin.recording import record_robot
from fadapt.adaptation.twin.recovery import Recovery, choose, learner_from
from fadapt.adaptation.twin.simulator import Twin
from fadapt.agents.base import Agent
from fadapt.envs import make_env
from fadapt.errors import InputError
from fadapt.experiment import saving
from fadapt.experiment.folders import rows_of
from fadapt.experiment.jobs import Job
from fadapt.experiment.stack_run import Session, hand_over, new_agent
from fadapt.training.history import Row
from fadapt.training.loop import Trainer

_OF_THE_ROBOT = ("seed", "step", "severity", "eval_")


def check_twin(job: Job) -> None:
    """Refuse what could not be diagnosed, before the phase that comes first is trained."""
    with closing(make_env(**job.recipe["env"])) as healthy:
        try:
            nominal(healthy)
        except InputError as error:
            raise InputError(f"adapt=twin cannot make a twin of {job.env}. {error}") from None
        check_length(job.steps, healthy, "With adapt=twin, steps counts real steps. It")


class TwinRun(Session):
    """The real robot is met twice: for the log, and to measure the policies once all is learned."""

    def run(self, stopped: Callable[[], bool]) -> None:
        job, (run,) = self.job, self.runs
        old = new_agent(job, self.seeds, job.options.device)
        hand_over(job, old)
        self.open()
        twin, learner = self._fit(old), None
        run.write_diagnosis(_described(twin))
        self.send("note", f"{job.label} seed={self.seeds[0]}: {twin.diagnosis.verdict()}")
        if twin.cases:
            assert job.twin
            learner = learner_from(old, job.twin.copies)
            trainer = Trainer(learner, twin.make_training_env, job.twin.steps, None, learner.copies)
            with closing(trainer):
                self._restore(trainer)
                if not self.train(trainer, stopped):
                    return
        self._finish(old, choose(twin, old, learner))

    def _fit(self, old: Agent) -> Twin:
        """Real steps are spent once: a run that goes on reads the log again."""
        job, (run,) = self.job, self.runs
        with closing(job.make_env()) as robot:
            self.check_code(robot)
            if not run.log.exists():
                save_log(run.log, record_robot(old, robot, job.steps))
        with warnings.catch_warnings(action="ignore", category=UnexplainedLog):  # the table says it
            return Twin(job.recipe["env"], load_log(run.log))

    def _restore(self, trainer: Trainer) -> None:
        if self.saved:
            checkpoint = saving.read_stack([self.saved[0].checkpoint], self.seeds)
            if "loop" in checkpoint.shared:  # or it is the one handed back, just before a kill
                trainer.restore(checkpoint)

    def write_metrics(self, rows: list[Row]) -> None:
        self.runs[0].write_metrics(rows_of(rows, self.seeds[0]), "twin_metrics.csv")

    def send_rows(self, rows: list[Row]) -> None:
        """W&B's steps are real ones."""

    def _finish(self, old: Agent, recovery: Recovery) -> None:
        job, (run,), (seed,) = self.job, self.runs, self.seeds
        with self.usage.timing("evaluate"):
            with closing(self._on_the_robot(old)) as real:
                self.measure_initial(real)
                rows = _measure(real, 0, 0) + _measure(real, job.steps - 1, 0)
            with closing(self._on_the_robot(recovery.agent)) as real:
                rows += _measure(real, job.steps, recovery.simulated_steps)
        with self.usage.timing("save"):
            run.write_metrics(rows_of(rows, seed))
            saving.commit(recovery.agent.checkpoint(), self.runs)
        super().send_rows(rows)
        self.finish(real.history, **_results(recovery))

    def _on_the_robot(self, agent: Agent) -> Trainer:
        """It only evaluates."""
        return Trainer(agent, self.job.make_env, self.job.steps, self.job.evaluation, 1)


def _measure(real: Trainer, step: int, simulated: int) -> list[Row]:
    real.agent.step = step
    real.stack.set_clock(real.stack.live, step)
    return [
        {k: v for k, v in row.items() if k.startswith(_OF_THE_ROBOT)}
        | {"simulated_steps": simulated}
        for row in real.monitor.measure()
    ]


def _described(twin: Twin) -> dict[str, Any]:
    diagnosis = twin.diagnosis
    return {
        "verdict": diagnosis.verdict(),
        "explained": diagnosis.explained,
        "real_steps": twin.real_steps,
        "hypotheses": [asdict(each) | {"fault": each.fault} for each in diagnosis],
        "cases": twin.cases,
    }


def _results(recovery: Recovery) -> dict[str, Any]:
    return {
        "simulated_steps": recovery.simulated_steps,
        "twin": {
            "diagnosis": str(recovery.diagnosis[0]),
            "improved": recovery.improved,
            "old_return": recovery.old_return,
            "new_return": recovery.new_return,
            "verdict": str(recovery),
        },
    }
