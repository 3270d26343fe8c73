"""Synthetic run folders, and references that need no simulator."""

import json
from copy import deepcopy

import numpy as np
import pytest
import yaml
from PIL import Image

from fadapt.analysis import Study
from fadapt.analysis.runs import digest
from fadapt.files import write_atomically

HEALTHY = (-12.0, -4.0)  # Idle and best.
BROKEN = (-12.0, -6.0)


class Folder:
    """Writes runs as training does."""

    def __init__(self, root):
        self.root = root

    def add(
        self,
        returns=(-40, -8, -7, -7, -7),
        *,
        severities=None,
        falls=None,
        status="finished",
        **given,
    ):
        """One run whose evaluations are evenly spaced. `given` overrides keys of its summary."""
        fault = given.pop("fault", {"name": "actuator", "scale": 0.5})
        fault = {"name": fault} if isinstance(fault, str) else fault
        env, config = given.pop("env", {"name": "reacher"}), given.pop("config", {})
        level = fault.get("scale")
        identity = {
            "format": 1,
            "env": env["name"],
            "fault": fault["name"],
            "algo": "sac",
            "transfer": "none",
            "fault_is_default": level in (None, 0.5)
            and fault.get("schedule", "constant") == "constant",
            "severity": level,
            "recipe": {"env": env, "fault": fault},
            "seed": 0,
            "steps": 400,
            "healthy_steps": 0,
            "reward": "dense",
            "preset": None,
            "algo_settings": {"lr": 0.001, "hidden": [64, 64]},
            "eval": {"every": None, "episodes": 2, "final_episodes": 3, "first_seed": 10000},
        }
        if given.keys() & {"copies", "code"}:
            steps, copies = given.get("steps", 400), given.get("copies", 1)
            code = {"rules": 2, "env": None, "fault": None, "algo": None} | given.pop("code", {})
            identity |= {"format": 2, "copies": 1, "steps_taken": steps - steps % copies}
            identity["code"] = code
        known = {*identity, "pretrain_fault", "adapt", "twin_steps"}
        identity |= {key: given.pop(key) for key in list(given) if key in known}
        identity["settings"] = given.pop("settings", digest([identity | {"seed": 0}, config])[:8])
        path = self.root / digest(identity | {"seed": 0}) / f"seed_{identity['seed']}"
        path.mkdir(parents=True)
        whole = {"algo": deepcopy(identity["algo_settings"]), **config, "run": identity}
        (path / "config.yaml").write_text(
            yaml.dump(whole, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper))
        )
        end = identity.get("steps_taken", identity["steps"]) // (1 if status == "finished" else 2)
        steps = np.linspace(0, end, len(returns)).astype(int)
        if identity.get("adapt") == "twin":  # The old policy twice, and then the new.
            steps = [0, end - 1, end]
        severities = severities or [float(fault["name"] != "none")] * len(returns)
        columns = {"step": steps, "eval_return": returns, "eval_distance": [0.02] * len(steps)}
        columns |= {"train_return": [""] * len(steps), "severity": severities}
        columns |= {"eval_falls": falls} if falls else {}
        rows = [columns, *zip(*columns.values(), strict=True)]
        (path / "metrics.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        summary = {
            "status": status,
            "error": "loss is NaN" if status == "failed" else None,
            "final_return": returns[-1] if status == "finished" else None,
            "final_distance": 0.02,
            "final_falls": falls and falls[-1],
            "initial_return": None if identity["transfer"] == "none" else returns[0],
            "healthy_return": None,
            "extra_steps": 0,
            "stack_size": 2,
            "seconds": {"shared": True, "total": 9.0, "train": 7.2},
            "memory_mb": {"shared": True, "cpu_mean": 300, "cpu_peak": 400, "gpu_peak": None},
        }
        if status != "unfinished":
            (path / "summary.json").write_text(json.dumps(identity | summary | given, indent=1))
        return path

    def twin(self, returns=(-10, -10, -6.2), explained=True, **given):
        """A run that spends 250 real steps, and learns for 10,000 in a simulator."""
        usual = {"adapt": "twin", "transfer": "all", "steps": 250, "twin_steps": 10_000}
        usual |= {"simulated_steps": 10_000, "twin": {"improved": True}, "healthy_return": -4}
        usual |= {"stack_size": 1, "seconds": {"setup": 9, "train": 41}}
        run = self.add(returns, **usual | given)
        finding = {"kind": "actuator", "part": "joint1", "severity": 0.48}
        hypotheses = [
            {"kind": "actuator", "confidence": 0.9, "findings": [finding]},
            {"kind": "healthy", "confidence": 0.1, "findings": []},
        ]
        diagnosis = {"explained": explained, "hypotheses": hypotheses}
        (run / "diagnosis.json").write_text(json.dumps(diagnosis))
        return run

    def stress(self, run, name="stress"):
        """A stress test in a run's folder, in which a dead knee gives way and a weak hip holds."""
        (run / name).mkdir()
        (run / name / "stress.csv").write_text(
            "fault,target,severity,return,retention,falls,episodes,part,settings\n"
            "none,,0,100,1,0,3,,\n"
            "dead,knee,1,10,0.1,0.75,3,actuator,\n"
            "actuator,hip,0.5,90,0.9,0,3,actuator,scale=0.5\n"
            "actuator,hip,1,80,0.8,0,3,actuator,scale=0.1\n"
        )
        (run / name / "breaking_points.csv").write_text(
            "fault,part,target,severity,settings,return,retention,falls\n"
            "dead,actuator,knee,1,,10,0.1,0.75\n"
            "actuator,actuator,hip,,,,,\n"
        )
        Image.new("P", (8, 8)).save(run / name / "worst_case.gif")
        return run / name

    def study(self, best=True, healthy=HEALTHY, broken=BROKEN, **options):
        """The runs so far, with `healthy` and `broken` as the baselines of every episode."""
        for reference in Study(self.root).references.incomplete():
            idle, top = healthy if reference.recipe["fault"]["name"] == "none" else broken
            reference.returns = dict.fromkeys(reference.wanted, (idle, top if best else None))
            reference.path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(reference.path, reference.as_json())
        return Study(self.root, **options)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "mes résultats")
