# Packages the RTL as sluice_kernel.xo in the current folder. NOT RUN: Vivado has never read this.
#
#   vivado -mode batch -source package.tcl [-tclargs PART]
set here [file dirname [file normalize [info script]]]
set rtl [file dirname $here]/rtl
set part [expr {$argc > 0 ? [lindex $argv 0] : "xcu280-fsvh2892-2L-e"}]

create_project -force sluice_kernel project -part $part
add_files -norecurse [glob $rtl/*.sv $rtl/*/*.sv]
set_property top sluice_kernel [current_fileset]
update_compile_order -fileset sources_1

ipx::package_project -root_dir ip -vendor sluice -library kernel -taxonomy /KernelIP \
    -import_files -set_current true
set core [ipx::current_core]
foreach bus {s_axi_control m_axi_source m_axi_target} {
  ipx::associate_bus_interfaces -busif $bus -clock ap_clk $core
}
ipx::associate_bus_interfaces -clock ap_clk -reset ap_rst_n $core
set_property sdx_kernel true $core
set_property sdx_kernel_type rtl $core
set_property supported_families {} $core
set_property auto_family_support_level level_2 $core
ipx::create_xgui_files $core
ipx::update_checksums $core
ipx::save_core $core
close_project

package_xo -force -xo_path sluice_kernel.xo -kernel_name sluice_kernel -ip_directory ip \
    -kernel_xml $here/kernel.xml
