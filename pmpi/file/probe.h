// A first look at a file that MPI has opened.
#pragma once

#include <cstdint>
#include <string>

namespace sluice::pmpi::file {

enum class Content : uint8_t { unreachable, empty, plain, compressed };

// The path behind a name, which may begin with a file system's prefix such as "lustre:".
std::string path_of(const char* name);

Content content_of(const std::string& path);

// Whether hosts cache the file without telling each other.
bool on_nfs(const std::string& path);

}  // namespace sluice::pmpi::file
