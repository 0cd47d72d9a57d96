// Loads the plugins of devices, which lie beside the library or command that this code is part of.
#pragma once

namespace sluice {

struct Plugin {
  const char* file;
  const char* entry;
  const char* built_with;  // the tool or library that its build needs
};

// The entry's address. Throws an Error that says why the plugin is absent.
void* load_plugin(const Plugin& plugin);

}  // namespace sluice
