#include "engine/plugin.h"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

#include "config/error.h"

namespace sluice {
namespace {

std::filesystem::path own_folder() {
  Dl_info info{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_folder), &info, reinterpret_cast<void**>(&object),
          RTLD_DL_LINKMAP);
  const bool library = object != nullptr && object->l_name[0] != '\0';
  std::error_code ignored;
  return std::filesystem::canonical(library ? object->l_name : "/proc/self/exe", ignored)
      .parent_path();
}

}  // namespace

void* load_plugin(const Plugin& plugin) {
  const std::string file = plugin.file;
  const std::filesystem::path own = own_folder();
  for (const auto& folder : {own, own / "../lib", own / SLUICE_LIBRARIES_FROM_COMMAND}) {
    const std::filesystem::path path = folder / file;
    std::error_code ignored;
    if (!std::filesystem::exists(path, ignored)) continue;
    void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* entry = library == nullptr ? nullptr : dlsym(library, plugin.entry);
    if (entry != nullptr) return entry;
    throw Error(Cause::device, file + " does not load: " + dlerror());
  }
  throw Error(Cause::device,
              file + " is not installed; it is built where " + plugin.built_with + " is found");
}

}  // namespace sluice
