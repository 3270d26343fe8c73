"""A fall is an episode that the task ends before its time limit."""

import numpy as np
from gymnasium.wrappers import TimeLimit
from toys import Counter, Recorder

import fadapt


def test_training_records_the_share_of_falls():
    lengths = np.array([Counter().reset(seed=10_000 + i)[0][1] for i in range(12)], int)
    fell = (lengths % 2 == 0) & (lengths < 6)
    env, settings = TimeLimit(Counter(), 6), {"episodes": 3, "final_episodes": 12}
    history = fadapt.fit(Recorder(env), env, 1, eval=settings, progress=False)
    assert 0 < history.final_falls[0] == fell.mean() < 1
    assert history.rows[0]["eval_falls"] == fell[:3].mean()


def test_a_task_that_ends_every_episode_at_its_limit_has_no_falls():
    table = fadapt.stress_test(
        lambda _: np.zeros(2), "reacher_goal", faults="dead", episodes=1, progress=False
    )
    assert list(table["falls"]) == [0, 0, 0]
