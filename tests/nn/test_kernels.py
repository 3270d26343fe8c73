"""The recording's quicker kernels, and what happens where it cannot record at all."""

import subprocess
import sys

import pytest
import torch

from fadapt.nn.capture import kernels
from fadapt.nn.capture.kernels import QUICKER, aten
from fadapt.nn.capture.recording import Recording

torch.manual_seed(0)
WIDE = torch.randn(3, 128, 64)
CASES = [
    (aten.relu.default, (WIDE.bfloat16(),)),
    (aten.threshold_backward.default, (WIDE.bfloat16(), WIDE.flip(0).bfloat16(), 0)),
    (aten.tanh.default, (5 * WIDE,)),
    (aten.logsumexp.default, (torch.randn(3, 2, 9), [1])),
    (aten.bmm.default, (WIDE, torch.randn(3, 64, 2))),
    (aten.bmm.default, (WIDE[..., :1], torch.randn(3, 1, 40))),
    (aten.baddbmm.default, (torch.randn(3, 1, 5), WIDE, torch.randn(3, 64, 5))),
]


@pytest.mark.parametrize(("op", "args"), CASES)
def test_a_quicker_kernel_gives_pytorchs_result(op, args):
    result = QUICKER[op](*args)
    torch.testing.assert_close(result, op(*args), check_stride=True)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("factors", [{}, {"beta": -2.0, "alpha": 0.5}])
def test_large_products_by_onednn_replay_as_exact_arithmetic_would(monkeypatch, factors):
    monkeypatch.setattr(kernels, "_blas_lags", lambda: True)
    x, weight, bias = torch.randn(2, 130, 120), torch.randn(2, 120, 110), torch.randn(2, 1, 110)

    def layer_and_gradients(x, weight, bias):
        y = torch.baddbmm(bias, x, weight, **factors)
        return y, torch.bmm(y, weight.mT), torch.bmm(x.mT, y)

    with Recording() as recording:
        results = layer_and_gradients(x, weight, bias)
    recording.finish()
    x.normal_(), weight.normal_(), bias.normal_()
    recording.replay()
    expected = layer_and_gradients(x.double(), weight.double(), bias.double())
    torch.testing.assert_close(results, expected, check_dtype=False, rtol=1e-4, atol=2e-3)


@pytest.mark.parametrize(
    "sabotage",
    ["del torch._C._storage_Use_Count", "torch._C._storage_Use_Count = lambda _: 1"],
    ids=["missing", "changed"],
)
def test_a_pytorch_that_breaks_recording_trains_uncaptured_and_says_so_once(sabotage):
    script = f"""if True:
        import warnings, torch, fadapt, numpy as np
        from fadapt.agents import SAC
        from fadapt.nn import eagerly
        from fadapt.testing import Drift
        warnings.simplefilter("always")
        {sabotage}
        def trained():
            agent = SAC(Drift(), warmup=10, batch_size=8, hidden=(8,), device="cpu")
            fadapt.fit(agent, Drift(), 30, eval=False, progress=False)
            return agent.predict(np.ones(3))
        with eagerly():
            expected = trained()
        assert (trained() == expected).all() and (trained() == expected).all()
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("cannot record and replay") == 1
