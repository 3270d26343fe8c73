# Any legged robot with a free base follows a commanded velocity. Set model=FILE.
name: walk
max_episode_steps: 300

command: null      # [forward m/s, sideways m/s, turn rad/s]; null: drawn for each episode
history: 2         # past readings and actions in the observation
action_scale: 0.8  # the largest offset from home, in radians

rewards:
  tracking: 1.2   # 1 less the error of the horizontal velocity
  alive: 1.0      # for each step without a fall
  turning: 0.3    # the error of the turning rate
  tilt: 2.0       # the squared sine of the trunk's tilt
  sway: 0.02      # its squared rates of roll and pitch
  bounce: 0.5     # its squared vertical speed
  crouch: 2.0     # how far it is below 80% of its first height
  posture: 0.6    # the squared angles of the joints from home
  scuffing: 0.3   # the speed of feet that are on or just above the ground
  effort: 0.1     # the squared torques
  jerk: 6.0       # the squared change of the action

# Each episode multiplies these by factors up to this far from 1.
vary_mass: 0.15
vary_friction: 0.3
vary_gain: 0.1
noise: 1.0        # a factor on the sensors' noise

# Where these are null, they are found from the model. `python -m fadapt.describe` shows them.
feet: null          # names of bodies
home: null          # a keyframe's name, or a value for each joint
leg_length: null    # metres from hip to sole
command_low: null   # the range of the drawn commands, which grows with the legs
command_high: null
forward: null       # a direction in the trunk's frame
floor: null         # whether to add one
motors: null        # names of actuators or joints, or all
stiffness: null     # N m/rad, for all motors or for each
damping: null       # N m s/rad
torque: null        # the limit, in N m
armature: null      # the inertia that each rotor adds to its joint, in kg m²
substeps: null      # steps of the physics in each step of 20 ms
must_stand: true    # refuse a robot that cannot hold its home pose for three seconds
