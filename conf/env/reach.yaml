# Any arm brings its tip to random goals. Without model=FILE, it is a six-joint arm of our own.
name: reach
max_episode_steps: 50

spread: 1.0        # a goal is the tip's place in a pose within this many radians of home
history: 0         # past readings and actions in the observation
action_scale: 1.5  # the highest speed of a servo's target, in radians a second

rewards:
  distance: 1.0    # from the tip to the goal, as a share of the arm's reach
  closeness: 0.5   # 1 at the goal, and a half at a twentieth of the reach from it
  speed: 0.05      # the squared action
  jerk: 0.02       # its squared change

# Each episode multiplies these by factors up to this far from 1.
vary_mass: 0.1
vary_friction: 0.0
vary_gain: 0.1
noise: 1.0         # a factor on the sensors' noise

# Where these are null, they are found from the model. `python -m fadapt.describe` shows them.
site: null         # the tip: a site's name, or a body's for its far end
home: null         # a keyframe's name, or a value for each joint
reach: null        # metres from the first joint to the tip
floor: null        # whether to add one
motors: null       # names of actuators or joints, or all
stiffness: null    # N m/rad, for all motors or for each
damping: null      # N m s/rad
torque: null       # the limit, in N m
armature: null     # the inertia that each rotor adds to its joint, in kg m²
substeps: null     # steps of the physics in each step of 40 ms

aims:  # what a fault hits on our own arm, unless fault.joint and the like say otherwise
  joint: elbow
  actuator: elbow
  body: forearm
  sensor: shoulder.position
faults:  # its own sizes, which come before those in conf/fault
  rom: {range: [1.0, 1.8]}
  damping: {scale: 100.0}
  friction: {torque: 40.0}
  mass: {body: tool, mass: 5.0}
  actuator: {scale: 0.25}
  biased: {offset: 0.5}
