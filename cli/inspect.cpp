// `lanewise inspect`.
#include "commands.hpp"
#include "core/report.hpp"
#include "io/library/contents_text.hpp"

namespace lanewise::cli {

void inspect_file(const std::string& path) {
  fmt::print("{}", detail::io::contents_text(Library::load(path, {.machine_code = false}).state()));
}

}  // namespace lanewise::cli
