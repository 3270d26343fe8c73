<!-- A biped of 17 kg on box feet, drawn with straight legs. It has no keyframe. -->
<mujoco>
  <option timestep=".001"/>
  <default>
    <joint damping=".2"/>
  </default>
  <worldbody>
    <geom type="plane" size="0 0 1"/>
    <body name="pelvis" pos="0 0 .8">
      <freejoint/>
      <geom type="box" size=".08 .13 .12" pos="0 0 .08" mass="10"/>
      <body name="l_thigh" pos="0 0.09 -.1">
        <joint name="l_hy" axis="0 0 1" range="-40 40"/>
        <joint name="l_hr" axis="1 0 0" range="-30 30"/>
        <joint name="l_hp" axis="0 1 0" range="-100 40"/>
        <geom type="capsule" size=".04" fromto="0 0 0 0 0 -.3" mass="2"/>
        <body name="l_shin" pos="0 0 -.3">
          <joint name="l_k" axis="0 1 0" range="0 140"/>
          <geom type="capsule" size=".03" fromto="0 0 0 0 0 -.3" mass="1"/>
          <body name="l_foot" pos="0 0 -.3">
            <joint name="l_ap" axis="0 1 0" range="-50 50"/>
            <joint name="l_ar" axis="1 0 0" range="-25 25"/>
            <geom type="box" size=".1 .04 .015" pos=".03 0 -.04" mass=".4"/>
          </body>
        </body>
      </body>
      <body name="r_thigh" pos="0 -0.09 -.1">
        <joint name="r_hy" axis="0 0 1" range="-40 40"/>
        <joint name="r_hr" axis="1 0 0" range="-30 30"/>
        <joint name="r_hp" axis="0 1 0" range="-100 40"/>
        <geom type="capsule" size=".04" fromto="0 0 0 0 0 -.3" mass="2"/>
        <body name="r_shin" pos="0 0 -.3">
          <joint name="r_k" axis="0 1 0" range="0 140"/>
          <geom type="capsule" size=".03" fromto="0 0 0 0 0 -.3" mass="1"/>
          <body name="r_foot" pos="0 0 -.3">
            <joint name="r_ap" axis="0 1 0" range="-50 50"/>
            <joint name="r_ar" axis="1 0 0" range="-25 25"/>
            <geom type="box" size=".1 .04 .015" pos=".03 0 -.04" mass=".4"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="l_hy" ctrlrange="-80 80"/>
    <motor joint="l_hr" ctrlrange="-80 80"/>
    <motor joint="l_hp" ctrlrange="-80 80"/>
    <motor joint="l_k" ctrlrange="-80 80"/>
    <motor joint="l_ap" ctrlrange="-80 80"/>
    <motor joint="l_ar" ctrlrange="-80 80"/>
    <motor joint="r_hy" ctrlrange="-80 80"/>
    <motor joint="r_hr" ctrlrange="-80 80"/>
    <motor joint="r_hp" ctrlrange="-80 80"/>
    <motor joint="r_k" ctrlrange="-80 80"/>
    <motor joint="r_ap" ctrlrange="-80 80"/>
    <motor joint="r_ar" ctrlrange="-80 80"/>
  </actuator>
</mujoco>
