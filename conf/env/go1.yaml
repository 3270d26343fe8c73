# The task of walk.yaml, with all of its settings, on a quadruped built to a Unitree Go1's figures.
name: go1
substeps: 3  # its contacts and servos are stable at 6.7 ms
aims:  # what a fault hits, unless fault.joint and the like say otherwise
  joint: FR_calf_joint
  actuator: FR_calf_joint
  body: FR_calf
  sensor: FR_calf_joint.position
faults:  # its own sizes, which come before those in conf/fault
  rom: {range: [-2.0, -1.6]}
  damping: {scale: 30.0}
  friction: {torque: 5.0}
  mass: {body: trunk, mass: 5.0}
  dangling: {body: FR_calf}
  sensor_offset: {offset: 0.3}
