"""Reading a robot's MJCF file, and adding the floor, light and camera that it lacks."""

from collections.abc import Iterable
from copy import copy
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from fadapt.errors import InputError

CAMERA, _TILES = "track", "fadapt:floor"
_GEOM, _DOWN = mujoco.mjtGeom, np.array([0.0, 0.0, -1.0])
_OFF = mujoco.mjtDisableBit
_GROUNDS = [_GEOM.mjGEOM_PLANE.value, _GEOM.mjGEOM_HFIELD.value, _GEOM.mjGEOM_BOX.value]
_ONE_AXIS = [mujoco.mjtJoint.mjJNT_HINGE.value, mujoco.mjtJoint.mjJNT_SLIDE.value]


def read_spec(path: Path) -> tuple[Any, Any]:
    """The file as an `MjSpec` with no keyframes or sensors, and as the model that it describes."""
    alias = f"{path}.xml"  # Unlike `MjModel`, a spec refuses arm.XML and arm.mjcf.
    spec = mujoco.MjSpec.from_file(alias, {alias: path.read_bytes()})
    spec.compiler.fusestatic = False  # Bodies must keep their numbers.
    spec.compile()
    _name_the_nameless(spec)
    model = spec.compile()
    for element in (*spec.keys, *spec.sensors):
        spec.delete(element)
    spec.add_key(name="home")
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.enableflags &= ~mujoco.mjtEnableBit.mjENBL_SLEEP.value
    spec.option.disableflags &= ~(_OFF.mjDSBL_ACTUATION.value | _OFF.mjDSBL_CLAMPCTRL.value)
    spec.option.disableactuator = 0
    return spec, model


def _name_the_nameless(spec: Any) -> None:
    """Settings name parts, so they become `joint3` and the like. A body takes its geom's name."""
    kinds = {"body": spec.bodies, "joint": spec.joints, "tendon": spec.tendons}
    kinds |= {"site": spec.sites, "key": spec.keys}
    for kind, elements in kinds.items():
        taken = {element.name for element in elements}
        for element in (element for element in elements if not element.name):
            geoms = element.geoms if kind == "body" else []
            name = (geoms and geoms[0].name) or f"{kind}{element.id}"
            while name in taken:
                name += "_"
            element.name = name
            taken.add(name)


def rounded(guess: float) -> float:
    """To three figures, so that a guess can be printed, and given back as a setting."""
    return float(f"{guess:.3g}")


def one_axis_joints(model: Any, root: int | None = None) -> np.ndarray:
    """The hinges and slides, of one tree or of all."""
    in_tree = True if root is None else model.body_rootid[model.jnt_bodyid] == root
    return np.flatnonzero(np.isin(model.jnt_type, _ONE_AXIS) & in_tree)


def lineage(model: Any, body: int) -> list[int]:
    """`body` and those that carry it, from the one nearest to the world on."""
    return [*lineage(model, int(model.body_parentid[body])), body] if body else []


def posed(model: Any, qpos: np.ndarray) -> Any:
    """An `MjData` with everything that follows from `qpos`."""
    data = mujoco.MjData(model)
    data.qpos = qpos
    mujoco.mj_fwdPosition(model, data)
    return data


def within_limits(model: Any, joints: Iterable[int]) -> np.ndarray:
    """The pose as drawn, but any of `joints` that is at or past a limit is well inside it."""
    qpos = model.qpos0.copy()
    for joint in joints:
        (low, high), place = model.jnt_range[joint], model.jnt_qposadr[joint]
        margin = 0.05 * (high - low)
        if model.jnt_limited[joint] and not low + margin < qpos[place] < high - margin:
            inside = min((high - low) / 2, 1.5)
            qpos[place] = np.clip(qpos[place], low + inside, max(high - inside, low + inside))
    return qpos


def given_pose(model: Any, root: int, home: str | tuple[float, ...]) -> np.ndarray:
    """The `qpos` for the setting `home`: a keyframe's name, or a value for each joint."""
    keys = [model.key(key).name for key in range(model.nkey)]
    joints, qpos = one_axis_joints(model, root), model.qpos0.copy()
    if isinstance(home, str) and home in keys:
        return model.key_qpos[keys.index(home)].copy()
    if isinstance(home, str) or len(home) != len(joints):
        names = ", ".join(model.joint(joint).name for joint in joints)
        raise InputError(
            f"env.home must name a keyframe ({', '.join(keys) or 'the model has none'}) or list "
            f"{len(joints)} values, for {names}. It is {home!r}."
        )
    for joint, value in zip(joints, home, strict=True):
        low, high = model.jnt_range[joint]
        if model.jnt_limited[joint] and not low - 1e-3 <= value <= high + 1e-3:
            raise InputError(
                f"env.home puts {model.joint(joint).name} at {value:g}, outside its range "
                f"[{low:.4g}, {high:.4g}] (angles are in radians)."
            )
    qpos[model.jnt_qposadr[joints]] = home
    return qpos


def solid_geoms(model: Any) -> np.ndarray:
    """A mask of the geoms that can touch something."""
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    solid[model.pair_geom1] = solid[model.pair_geom2] = True
    return solid


def farthest_point(model: Any, data: Any, geom: Any, direction: np.ndarray = _DOWN) -> np.ndarray:
    """The point of a geom that lies farthest along the unit vector `direction`."""
    frame, size = data.geom_xmat[geom].reshape(3, 3), model.geom_size[geom]
    way = (direction @ frame).round(9)
    end = np.array([0, 0, np.sign(way[2]) * size[1]])
    match _GEOM(model.geom_type[geom]):
        case _GEOM.mjGEOM_SPHERE:
            point = size[0] * way
        case _GEOM.mjGEOM_CAPSULE:
            point = size[0] * way + end
        case _GEOM.mjGEOM_CYLINDER:
            point = size[0] * np.append(way[:2], 0) / (np.hypot(*way[:2]) or 1) + end
        case _GEOM.mjGEOM_ELLIPSOID:
            point = size**2 * way / np.linalg.norm(size * way)
        case _GEOM.mjGEOM_MESH | _GEOM.mjGEOM_SDF:
            mesh = model.mesh(model.geom_dataid[geom])
            vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
            point = vertices[np.argmax(vertices @ way)]
        case _:
            point = size * np.sign(way)
    return data.geom_xpos[geom] + frame @ point


def ground_level(model: Any, root: int, away: complex = 0) -> float | None:
    """The height of the model's own ground, if it has any, at x + iy `away` from the robot."""
    ground = solid_geoms(model) & np.isin(model.geom_type, _GROUNDS)
    ground &= (model.body_weldid[model.geom_bodyid] == 0) & (model.body_rootid != root)[
        model.geom_bodyid
    ]
    probe, data = copy(model), posed(model, model.qpos0)
    probe.geom_group[:], probe.geom_rgba[:, 3], probe.geom_matid[:] = ~ground, 1, -1
    probe.geom_size[model.geom_type == _GEOM.mjGEOM_PLANE.value, :2] = 0  # Only drawn so small.
    x, y, z = data.xpos[root]
    start = np.array([x + away.real, y + away.imag, max(z, 0) + 1e-3 + abs(away)])
    groups = np.array([1, 0, 0, 0, 0, 0], np.uint8)
    distance = mujoco.mj_ray(probe, data, start, _DOWN, groups, True, -1, np.zeros(1, np.int32))
    return round(float(start[2] - distance), 9) if distance >= 0 else None


def add_floor(spec: Any, model: Any, level: float, condim: int = 3) -> None:
    """A plane that every solid geom touches. The robot's own friction decides their contacts."""
    floor = spec.worldbody.add_geom(name="fadapt:floor", material=_tiles(spec), group=0)
    # It would otherwise take on the model's defaults, whatever those are.
    floor.type, floor.size, floor.meshname = _GEOM.mjGEOM_PLANE, [0, 0, 0.5], ""
    floor.pos, floor.quat, floor.fromto = [0, 0, level], [1, 0, 0, 0], [np.nan, 0, 0, 0, 0, 0]
    floor.contype = int(np.bitwise_or.reduce(model.geom_conaffinity))
    floor.conaffinity = int(np.bitwise_or.reduce(model.geom_contype))
    floor.condim, floor.priority, floor.friction, floor.rgba = condim, 0, [0.05, 0, 0], [1, 1, 1, 1]


def _tiles(spec: Any) -> str:
    """The name of a chequered material, which is added if need be."""
    if spec.material(_TILES) is None:
        tiles = {"rgb1": [0.36, 0.42, 0.5], "rgb2": [0.29, 0.35, 0.43], "width": 64, "height": 64}
        flat, checker = mujoco.mjtTexture.mjTEXTURE_2D, mujoco.mjtBuiltin.mjBUILTIN_CHECKER
        spec.add_texture(name=_TILES, type=flat, builtin=checker, **tiles)
        material = spec.add_material(name=_TILES, texuniform=True, texrepeat=[2, 2])
        material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = _TILES
    return _TILES


def add_view(spec: Any, model: Any, root: int, size: float, centre: float) -> None:
    """A camera that follows the robot, aimed `centre` above its base, and light to see it by."""
    body = spec.bodies[root]
    world = posed(model, model.qpos0).xmat[root].reshape(3, 3)
    away, right = np.array([0.28, -0.83, 0.48]), np.array([0.948, 0.32, 0.0])
    if spec.camera(CAMERA) is None:
        body.add_camera(
            name=CAMERA,
            mode=mujoco.mjtCamLight.mjCAMLIGHT_TRACK,
            pos=(size * away + [0, 0, centre]) @ world,
            xyaxes=[*right @ world, *np.cross(away, right) @ world],
        )
    sun = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL
    if sun.value not in model.light_type:
        spec.worldbody.add_light(type=sun, dir=[-0.2, 0.3, -1], castshadow=False)
    for geom in spec.worldbody.geoms:  # Over a plain floor, a robot would seem to stay in place.
        if geom.type == _GEOM.mjGEOM_PLANE and not geom.material:
            geom.material, geom.size[:2] = _tiles(spec), 0
    own = body.find_all("geom")
    if all(geom.group > 2 for geom in own):  # MuJoCo draws only the first three groups.
        for geom in own:
            geom.group = 0


def add_site(spec: Any, data: Any, body: int, point: np.ndarray, name: str) -> None:
    """An unseen site on `body`, which is at `point` in the pose of `data`."""
    place = (point - data.xpos[body]) @ data.xmat[body].reshape(3, 3)
    spec.bodies[body].add_site(name=name, pos=place, group=5)
