<!-- A quadruped of 0.5 kg that faces y, with its hind knees the other way. It has no floor. -->
<mujoco>
  <compiler angle="radian"/>
  <default>
    <joint damping=".002"/>
  </default>
  <worldbody>
    <body name="chassis" pos="0 0 0.2">
      <joint type="free" damping="0" armature="0"/>
      <geom type="box" size="0.0266667 0.08 0.0133333" mass="0.3"/>
      <body name="lf_upper" pos="-0.04 0.0666667 0">
        <joint name="lf_haa" axis="0 0.333333 0" range="-0.6109 0.6109"/>
        <joint name="lf_hfe" axis="-0.333333 0 0" range="-1.7453 1.7453"/>
        <geom type="capsule" size="0.00666667" fromto="0 0 0 0 0 -0.0666667" mass="0.036"/>
        <body name="lf_lower" pos="0 0 -0.0666667">
          <joint name="lf_kfe" axis="-0.333333 0 0" range="-2.618 0.0"/>
          <geom type="capsule" size="0.004" fromto="0 0 0 0 0 -0.0666667" mass="0.0075"/>
          <geom type="sphere" size="0.00733333" pos="0 0 -0.0666667" mass="0.0015"/>
        </body>
      </body>
      <body name="rf_upper" pos="0.04 0.0666667 0">
        <joint name="rf_haa" axis="0 0.333333 0" range="-0.6109 0.6109"/>
        <joint name="rf_hfe" axis="-0.333333 0 0" range="-1.7453 1.7453"/>
        <geom type="capsule" size="0.00666667" fromto="0 0 0 0 0 -0.0666667" mass="0.036"/>
        <body name="rf_lower" pos="0 0 -0.0666667">
          <joint name="rf_kfe" axis="-0.333333 0 0" range="-2.618 0.0"/>
          <geom type="capsule" size="0.004" fromto="0 0 0 0 0 -0.0666667" mass="0.0075"/>
          <geom type="sphere" size="0.00733333" pos="0 0 -0.0666667" mass="0.0015"/>
        </body>
      </body>
      <body name="lh_upper" pos="-0.04 -0.0666667 0">
        <joint name="lh_haa" axis="0 0.333333 0" range="-0.6109 0.6109"/>
        <joint name="lh_hfe" axis="-0.333333 0 0" range="-1.7453 1.7453"/>
        <geom type="capsule" size="0.00666667" fromto="0 0 0 0 0 -0.0666667" mass="0.036"/>
        <body name="lh_lower" pos="0 0 -0.0666667">
          <joint name="lh_kfe" axis="-0.333333 0 0" range="0.0 2.618"/>
          <geom type="capsule" size="0.004" fromto="0 0 0 0 0 -0.0666667" mass="0.0075"/>
          <geom type="sphere" size="0.00733333" pos="0 0 -0.0666667" mass="0.0015"/>
        </body>
      </body>
      <body name="rh_upper" pos="0.04 -0.0666667 0">
        <joint name="rh_haa" axis="0 0.333333 0" range="-0.6109 0.6109"/>
        <joint name="rh_hfe" axis="-0.333333 0 0" range="-1.7453 1.7453"/>
        <geom type="capsule" size="0.00666667" fromto="0 0 0 0 0 -0.0666667" mass="0.036"/>
        <body name="rh_lower" pos="0 0 -0.0666667">
          <joint name="rh_kfe" axis="-0.333333 0 0" range="0.0 2.618"/>
          <geom type="capsule" size="0.004" fromto="0 0 0 0 0 -0.0666667" mass="0.0075"/>
          <geom type="sphere" size="0.00733333" pos="0 0 -0.0666667" mass="0.0015"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="lf_haa" gear="0.6" ctrlrange="-1 1"/>
    <motor joint="lf_hfe" gear="0.6" ctrlrange="-1 1"/>
    <motor joint="lf_kfe" gear="0.6" ctrlrange="-1 1"/>
    <motor joint="rf_haa" gear="0.6" ctrlrange="-1 1"/>
    <motor joint="rf_hfe" gear="0.6" ctrlrange="-1 1"/>
    <motor joint="rf_kfe" gear="0.6" ctrlrange="-1 1"/>
    <motor joint="lh_haa" gear="0.6" ctrlrange="-1 1"/>
    <motor joint="lh_hfe" gear="0.6" ctrlrange="-1 1"/>
    <motor joint="lh_kfe" gear="0.6" ctrlrange="-1 1"/>
    <motor joint="rh_haa" gear="0.6" ctrlrange="-1 1"/>
    <motor joint="rh_hfe" gear="0.6" ctrlrange="-1 1"/>
    <motor joint="rh_kfe" gear="0.6" ctrlrange="-1 1"/>
  </actuator>
</mujoco>
