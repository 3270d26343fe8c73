"""Film a recovery: the robot walks, breaks, stumbles on, has its fault named, and limps at speed.

    python benchmarks/recovery_film.py TWIN_RUN_FOLDER docs/img/twin.gif

The folder is that of a finished run with adapt=twin and a checkpoint, such as recovery.py makes.
The film is one episode at 1 m/s: first with the checkpoint's policy, and then with the run's.
The diagnosis that it shows is the one that the run made from its own log.
"""

import argparse
import json
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean

import yaml
from PIL import Image, ImageDraw

from fadapt.cli.commands.arguments import choose_backend

choose_backend()  # before MuJoCo is imported

import fadapt  # noqa: E402
from fadapt.envs.encoding import write_film  # noqa: E402
from fadapt.envs.video import _Panel  # noqa: E402

WALKING, STUMBLING, NAMING, LIMPING = 75, 150, 120, 180  # steps of 20 ms
STRIDE, SIZE, COLOURS = 3, 320, 32


def frames(run: Path, seed: int, cleanup: ExitStack) -> Iterator[Image.Image]:
    config = yaml.safe_load((run / "config.yaml").read_text())
    summary = json.loads((run / "summary.json").read_text())
    fault = config["fault"] | {"schedule": "sudden", "start": WALKING}
    options = config["env"] | {"command": [1, 0, 0], "max_episode_steps": -1}
    env = fadapt.make_env(**options, fault=fault)
    panel, speeds = _Panel(env, "broken, on the old policy", SIZE, cleanup), deque(maxlen=25)
    obs, _ = env.reset(seed=seed)

    def picture() -> Image.Image:
        image = Image.fromarray(panel.draw())
        corner, text = (SIZE // 40, SIZE - SIZE // 40), f"{fmean(speeds):.2f} m/s"
        style = {"anchor": "ld", "stroke_width": 2, "stroke_fill": "black"}
        ImageDraw.Draw(image).text(corner, text, "white", panel.font, **style)
        return image.quantize(COLOURS, Image.Quantize.FASTOCTREE).convert("RGB")

    def play(folder: Path, steps: int) -> Iterator[Image.Image]:
        nonlocal obs
        policy = fadapt.load(folder)
        for step in range(steps):
            obs, _, fell, _, info = env.step(policy.predict(obs))
            if fell:
                raise SystemExit("The robot fell. Try another --seed, or another fault.")
            speeds.append(info["privileged"][0])
            if step % STRIDE == 0:
                yield picture()

    yield from play(config["checkpoint"], WALKING + STUMBLING)
    panel.name = (
        f"diagnosis from {summary['steps']} real steps:\n{summary['twin']['diagnosis']}\n"
        f"learning in the twin for\n{summary['simulated_steps']:,} simulated steps..."
    )
    yield from [picture()] * (NAMING // STRIDE)
    panel.name = "still broken, on the twin's policy"
    yield from play(run, LIMPING)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("run", type=Path)
    parser.add_argument("film", type=Path, help="a .gif or .mp4 file")
    parser.add_argument("--seed", type=int, default=0, help="the episode's reset seed")
    given = parser.parse_args()
    with ExitStack() as cleanup:
        write_film(given.film, frames(given.run, given.seed, cleanup), 50 / STRIDE)


if __name__ == "__main__":
    main()
