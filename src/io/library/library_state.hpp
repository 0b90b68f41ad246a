// What a loaded file has become.
#pragma once

#include "io/library/definition.hpp"
#include "lanewise/io/library.hpp"
#include "runtime/variants/stored_code.hpp"

namespace lanewise::detail::io {

struct LibraryState {
  /// One of the two states is set.
  struct Entry {
    std::string name, notes;
    std::shared_ptr<KernelState> kernel = {};
    std::shared_ptr<grid::StencilState> stencil = {};
  };
  struct Section {
    std::string target;
    std::size_t bytes = 0;
    std::shared_ptr<const StoredCode> code = {};  // Null if it is ignored.
  };

  /// Verifies the bytes, and keeps no reference to them.
  LibraryState(std::string_view bytes, std::string its_subject, const LoadOptions& options);

  /// Throws `ValueError` if there is none of that name and kind.
  const Entry& find(const std::string& name, bool is_stencil) const;

  std::string subject;  // The start of a message.
  std::string release;
  std::vector<Entry> entries;
  std::vector<Section> sections;
};

}  // namespace lanewise::detail::io
