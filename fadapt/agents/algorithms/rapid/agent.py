"""The Rapid agent: policies trained by backpropagation through a learned world model."""

from typing import Any

from numpy.typing import NDArray
from torch import Tensor

from fadapt.agents.algorithms.configs import RapidConfig
from fadapt.agents.algorithms.rapid.actor_critic import ActorCritic
from fadapt.agents.algorithms.rapid.calibration import Calibration
from fadapt.agents.algorithms.rapid.delays import Delays
from fadapt.agents.algorithms.rapid.dynamics import Dynamics
from fadapt.agents.algorithms.rapid.heads import Heads
from fadapt.agents.algorithms.rapid.rewards import RewardModel
from fadapt.agents.buffers import Transitions
from fadapt.agents.detection.agent import DetectingAgent
from fadapt.nn import Flag, State, captured


class Rapid(DetectingAgent):
    """Learns a model of its robot, and a policy inside that model.

    Where the model can imagine whole episodes, `Heads` learn from those alone. Where it cannot, an
    `ActorCritic` imagines a few steps, and values the rest from real transitions.
    """

    name = "rapid"
    Config = RapidConfig
    config: RapidConfig

    def build(self) -> None:
        super().build()
        self.dynamics, self.reward_model = Dynamics(self), RewardModel(self)
        learner = Heads if self.config.value == "imagined" else ActorCritic
        self._delays = Delays(self, learner.longest_delay)
        model = self.dynamics, self.reward_model, self._delays
        self.learner, self._calibration = learner(self, *model), Calibration(self, *model)
        self.pretrained = Flag(len(self.seeds), "weights")
        self._model_pace = self.zeros(1) + 1

    def policy(self, obs: Tensor) -> Tensor:
        state = self.scaled(obs - self._calibration.offsets.value)
        outputs = self.learner.outputs(self.visible(state))
        return self._calibration.signs.value * (self.dynamics.wiring()[:, 0] * outputs).tanh()

    @captured
    def perturbed(self, obs: Tensor) -> Tensor:
        noise = self.action_rng.normal(obs.shape[1], self.action_size)
        # After a change the policy may drive the robot into its limits, where it learns nothing.
        action = self.trust().square()[..., None] * self.policy(obs)
        return action.add(noise, alpha=self.config.noise_std).clamp(-1, 1)

    def end_episode(self) -> None:
        super().end_episode()
        self._calibration.end_episode()
        self.learner.end_episode()

    def observe(self, step: Transitions) -> None:
        step = self._calibration.observe(step)
        self.learner.observe(step)
        super().observe(step)

    def respond(self, since: Tensor) -> None:
        """A fault of the signals is undone. After any other, the model is learned again."""
        explained, revised = self._calibration.explain(since, self.buffer)
        self.learner.revise(self.buffer.latest(revised.rows.shape[1]), revised)
        self.buffer.replace_latest(revised)
        super().respond(since * ~explained)

    def signal_faults(self) -> dict[str, NDArray[Any]]:
        """For each seed, the `offsets` found in its observation's entries, in their own units; the
        `delays` of its motors, in steps; and their `signs`, which are -1 if they are reversed.
        """
        calibration = self._calibration
        found = {"offsets": calibration.offsets, "delays": self._delays, "signs": calibration.signs}
        return {name: item.value[:, 0].cpu().numpy().copy() for name, item in found.items()}

    def measure(self, rows: Transitions) -> None:
        super().measure(rows)
        self.dynamics.measure(rows)
        self.reward_model.measure(rows)

    def prediction_errors(self, batch: Transitions) -> Tensor:
        return self.dynamics.errors(batch)

    def update(self, number: int) -> State:
        config = self.config
        self.reward_model.settle(self.experience)
        if config.lr_decay:  # A full restart would blur the model just when it has a fault to find.
            self._model_pace.fill_(self.budget / (self.budget + self.experience - self.step))
        if not self.pretrained:
            for _ in range(config.warmup):
                self._fit_model()
            self.pretrained.set()
        early = self.experience <= config.early_steps
        due = number % (config.early_policy_every if early else config.policy_every) == 0
        return self._fit_model() | (self._improve_policy(self._delays.in_use) if due else {})

    @captured
    def _fit_model(self) -> State:
        any_age = self.buffer.back(self.rng.integers(self.config.batch_size, self.buffer.size()))
        dynamics_loss = self.dynamics.fit(self.buffer, self.rng, self.trust(), self._model_pace)
        return {"dynamics_loss": dynamics_loss, "reward_loss": self.reward_model.fit(any_age)}

    @captured
    def _improve_policy(self, delays: tuple[int, ...]) -> State:
        """Each set of `delays` takes other operations, and so needs a recording of its own."""
        return self.learner.improve(self)
