"""Faults for any Gymnasium environment, and the schedules they follow.

>>> wear = Damping("joint1", scale=5, schedule=Gradual(start=1000, end=5000))
>>> env = FaultyEnv(gymnasium.make("Reacher-v5"), [wear, SensorNoise(std=0.01)])
"""

from fadapt.faults.base import Fault, ModelFault, SignalFault, blend
from fadapt.faults.editor import Editor
from fadapt.faults.injection import Channel
from fadapt.faults.injector import Injector
from fadapt.faults.kinds.actuators import ActuatorFault, Biased, DeadZone, Delayed, Noisy, Stuck
from fadapt.faults.kinds.bodies import AddedMass, BodyFault, GroundFriction
from fadapt.faults.kinds.gains import Dead, Reversed, Weakened
from fadapt.faults.kinds.joints import (
    Damping,
    DryFriction,
    JointFault,
    LockedJoint,
    RangeLimit,
    SlippingJoint,
)
from fadapt.faults.kinds.links import BentLink, DanglingLink, ShortenedLink
from fadapt.faults.kinds.sensors import (
    FrozenSensor,
    SensorDelay,
    SensorDrift,
    SensorDropout,
    SensorFault,
    SensorNoise,
    SensorOffset,
    StuckSensor,
)
from fadapt.faults.lottery import RandomFault
from fadapt.faults.parts import Offsets, Parts
from fadapt.faults.schedules import Constant, Gradual, Intermittent, Random, Schedule, Sudden
from fadapt.faults.spares import compile_with_spares
from fadapt.faults.wrapper import FaultyEnv

__all__ = [
    "ActuatorFault",
    "AddedMass",
    "BentLink",
    "Biased",
    "BodyFault",
    "Channel",
    "Constant",
    "Damping",
    "DanglingLink",
    "Dead",
    "DeadZone",
    "Delayed",
    "DryFriction",
    "Editor",
    "Fault",
    "FaultyEnv",
    "FrozenSensor",
    "Gradual",
    "GroundFriction",
    "Injector",
    "Intermittent",
    "JointFault",
    "LockedJoint",
    "ModelFault",
    "Noisy",
    "Offsets",
    "Parts",
    "Random",
    "RandomFault",
    "RangeLimit",
    "Reversed",
    "Schedule",
    "SensorDelay",
    "SensorDrift",
    "SensorDropout",
    "SensorFault",
    "SensorNoise",
    "SensorOffset",
    "ShortenedLink",
    "SignalFault",
    "SlippingJoint",
    "Stuck",
    "StuckSensor",
    "Sudden",
    "Weakened",
    "blend",
    "compile_with_spares",
]
