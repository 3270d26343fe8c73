<!-- The manual's example robot: a quadruped of 6 kg, with a hip and a knee on each leg. -->
<mujoco model="my_robot">
  <default>
    <joint axis="0 1 0" range="-140 140"/>
    <geom type="capsule" size="0.018" mass="0.25"/>
    <motor ctrlrange="-12 12"/>
  </default>
  <worldbody>
    <body name="trunk" pos="0 0 0.34">
      <freejoint/>
      <geom type="box" size="0.2 0.09 0.04" mass="4"/>
      <body name="FL_thigh" pos="0.17 0.12 0">
        <joint name="FL_hip"/>
        <geom fromto="0 0 0 0 0 -0.16"/>
        <body name="FL_shin" pos="0 0 -0.16">
          <joint name="FL_knee"/>
          <geom fromto="0 0 0 0 0 -0.16"/>
        </body>
      </body>
      <body name="FR_thigh" pos="0.17 -0.12 0">
        <joint name="FR_hip"/>
        <geom fromto="0 0 0 0 0 -0.16"/>
        <body name="FR_shin" pos="0 0 -0.16">
          <joint name="FR_knee"/>
          <geom fromto="0 0 0 0 0 -0.16"/>
        </body>
      </body>
      <body name="RL_thigh" pos="-0.17 0.12 0">
        <joint name="RL_hip"/>
        <geom fromto="0 0 0 0 0 -0.16"/>
        <body name="RL_shin" pos="0 0 -0.16">
          <joint name="RL_knee"/>
          <geom fromto="0 0 0 0 0 -0.16"/>
        </body>
      </body>
      <body name="RR_thigh" pos="-0.17 -0.12 0">
        <joint name="RR_hip"/>
        <geom fromto="0 0 0 0 0 -0.16"/>
        <body name="RR_shin" pos="0 0 -0.16">
          <joint name="RR_knee"/>
          <geom fromto="0 0 0 0 0 -0.16"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="FL_hip"/>
    <motor joint="FL_knee"/>
    <motor joint="FR_hip"/>
    <motor joint="FR_knee"/>
    <motor joint="RL_hip"/>
    <motor joint="RL_knee"/>
    <motor joint="RR_hip"/>
    <motor joint="RR_knee"/>
  </actuator>
</mujoco>
