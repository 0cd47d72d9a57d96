<?xml version="1.0" encoding="UTF-8"?>
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x3fff" complete_cpuset="0x3fff" nodeset="0x3" complete_nodeset="0x3" allowed_cpuset="0xfff" allowed_nodeset="0x3">
    <object type="Package" os_index="0" cpuset="0x3f" complete_cpuset="0x3f" nodeset="0x1" complete_nodeset="0x1">
      <object type="NUMANode" os_index="0" cpuset="0x3f" complete_cpuset="0x3f" nodeset="0x1" complete_nodeset="0x1" local_memory="17179869184"/>
      <object type="Core" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1">
        <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
        <object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x1" complete_nodeset="0x1"/>
      </object>
      <object type="Core" os_index="1" cpuset="0xc" complete_cpuset="0xc" nodeset="0x1" complete_nodeset="0x1">
        <object type="PU" os_index="2" cpuset="0x4" complete_cpuset="0x4" nodeset="0x1" complete_nodeset="0x1"/>
        <object type="PU" os_index="3" cpuset="0x8" complete_cpuset="0x8" nodeset="0x1" complete_nodeset="0x1"/>
      </object>
      <object type="Core" os_index="2" cpuset="0x30" complete_cpuset="0x30" nodeset="0x1" complete_nodeset="0x1">
        <object type="PU" os_index="4" cpuset="0x10" complete_cpuset="0x10" nodeset="0x1" complete_nodeset="0x1"/>
        <object type="PU" os_index="5" cpuset="0x20" complete_cpuset="0x20" nodeset="0x1" complete_nodeset="0x1"/>
      </object>
      <object type="PCIDev" pci_busid="0000:01:00.0" pci_type="0200 [8086:1521] [0000:0000] 00">
        <object type="OSDev" name="eth0" osdev_type="2"/>
      </object>
      <object type="PCIDev" pci_busid="0000:02:00.0" pci_type="0300 [1a03:2000] [0000:0000] 00"/>
      <object type="PCIDev" pci_busid="0000:03:00.0" pci_type="1200 [10ee:5004] [0000:0000] 00"/>
      <object type="PCIDev" pci_busid="0000:03:00.1" pci_type="1200 [10ee:5005] [0000:0000] 00"/>
    </object>
    <object type="Package" os_index="1" cpuset="0x3fc0" complete_cpuset="0x3fc0" nodeset="0x2" complete_nodeset="0x2">
      <object type="NUMANode" os_index="1" cpuset="0x3fc0" complete_cpuset="0x3fc0" nodeset="0x2" complete_nodeset="0x2" local_memory="17179869184"/>
      <object type="Core" os_index="3" cpuset="0xc0" complete_cpuset="0xc0" nodeset="0x2" complete_nodeset="0x2">
        <object type="PU" os_index="6" cpuset="0x40" complete_cpuset="0x40" nodeset="0x2" complete_nodeset="0x2"/>
        <object type="PU" os_index="7" cpuset="0x80" complete_cpuset="0x80" nodeset="0x2" complete_nodeset="0x2"/>
      </object>
      <object type="Core" os_index="4" cpuset="0x300" complete_cpuset="0x300" nodeset="0x2" complete_nodeset="0x2">
        <object type="PU" os_index="8" cpuset="0x100" complete_cpuset="0x100" nodeset="0x2" complete_nodeset="0x2"/>
        <object type="PU" os_index="9" cpuset="0x200" complete_cpuset="0x200" nodeset="0x2" complete_nodeset="0x2"/>
      </object>
      <object type="Core" os_index="5" cpuset="0xc00" complete_cpuset="0xc00" nodeset="0x2" complete_nodeset="0x2">
        <object type="PU" os_index="10" cpuset="0x400" complete_cpuset="0x400" nodeset="0x2" complete_nodeset="0x2"/>
        <object type="PU" os_index="11" cpuset="0x800" complete_cpuset="0x800" nodeset="0x2" complete_nodeset="0x2"/>
      </object>
      <object type="Core" os_index="6" cpuset="0x3000" complete_cpuset="0x3000" nodeset="0x2" complete_nodeset="0x2">
        <object type="PU" os_index="12" cpuset="0x1000" complete_cpuset="0x1000" nodeset="0x2" complete_nodeset="0x2"/>
        <object type="PU" os_index="13" cpuset="0x2000" complete_cpuset="0x2000" nodeset="0x2" complete_nodeset="0x2"/>
      </object>
      <object type="PCIDev" pci_busid="0000:81:00.0" pci_type="0207 [15b3:101b] [0000:0000] 00">
        <object type="OSDev" name="ib0" osdev_type="2"/>
        <object type="OSDev" name="mlx5_0" osdev_type="3"/>
      </object>
      <object type="PCIDev" pci_busid="0000:82:00.0" pci_type="0302 [10de:2330] [0000:0000] 00"/>
    </object>
  </object>
</topology>
