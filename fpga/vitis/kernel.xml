<?xml version="1.0" encoding="UTF-8"?>
<!-- Vitis has not read this file. XRT has: the tests build their xclbin from it. -->
<root versionMajor="1" versionMinor="6">
  <kernel name="sluice_kernel" language="ip_c" vlnv="sluice:kernel:sluice_kernel:1.0" attributes=""
          preferredWorkGroupSizeMultiple="0" workGroupSize="1" interrupt="true"
          hwControlProtocol="ap_ctrl_hs">
    <ports>
      <port name="s_axi_control" mode="slave" range="0x1000" dataWidth="32"
            portType="addressable" base="0x0"/>
      <port name="m_axi_source" mode="master" range="0xFFFFFFFFFFFFFFFF" dataWidth="512"
            portType="addressable" base="0x0"/>
      <port name="m_axi_target" mode="master" range="0xFFFFFFFFFFFFFFFF" dataWidth="512"
            portType="addressable" base="0x0"/>
    </ports>
    <args>
      <arg name="source" id="0" addressQualifier="1" port="m_axi_source"
           offset="0x10" size="0x8" hostOffset="0x0" hostSize="0x8" type="void*"/>
      <arg name="target" id="1" addressQualifier="1" port="m_axi_target"
           offset="0x18" size="0x8" hostOffset="0x0" hostSize="0x8" type="void*"/>
      <arg name="source_beats" id="2" addressQualifier="0" port="s_axi_control"
           offset="0x20" size="0x4" hostOffset="0x0" hostSize="0x4" type="unsigned int"/>
      <arg name="target_beats" id="3" addressQualifier="0" port="s_axi_control"
           offset="0x24" size="0x4" hostOffset="0x0" hostSize="0x4" type="unsigned int"/>
      <arg name="jobs" id="4" addressQualifier="0" port="s_axi_control"
           offset="0x28" size="0x4" hostOffset="0x0" hostSize="0x4" type="unsigned int"/>
      <arg name="decode" id="5" addressQualifier="0" port="s_axi_control"
           offset="0x2c" size="0x4" hostOffset="0x0" hostSize="0x4" type="unsigned int"/>
      <arg name="tag" id="6" addressQualifier="0" port="s_axi_control"
           offset="0x30" size="0x4" hostOffset="0x0" hostSize="0x4" type="unsigned int"/>
    </args>
  </kernel>
</root>
