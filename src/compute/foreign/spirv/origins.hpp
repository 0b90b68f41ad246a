// Traces each pointer, texture and sampler in a module's code to its variable.
#pragma once

#include "compute/foreign/spirv/module.hpp"

namespace lanewise::detail::foreign::spirv {

struct Origin {
  Id variable = 0;  // Or a function's parameter.
  std::vector<Id> indices = {};
  Id sampler = 0;  // The variable of the sampler that is joined to a texture.
};

/// Whether the type is a texture, a sampler, or both.
bool is_handle(const Module& module, Id type);

/// Whether it makes a function's own variable, or a parameter that points to one.
bool is_local(const Module& module, const Instruction& it);

class Origins {
 public:
  /// Throws `Unsupported` for one that is chosen as the shader runs.
  explicit Origins(const Module& module);

  const Origin& operator[](Id value) const;
  /// Whether the instruction only makes one of these from another.
  bool derives(const Instruction& it) const {
    return origins_.contains(it.id) && origins_.at(it.id).variable != it.id;
  }
  bool contains(Id value) const { return origins_.contains(value); }

 private:
  const Module& module_;
  std::unordered_map<Id, Origin> origins_;
};

}  // namespace lanewise::detail::foreign::spirv
