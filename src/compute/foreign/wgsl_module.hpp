// The module-scope declarations of a WGSL shader.
#pragma once

#include <map>
#include <set>

#include "compute/foreign/tokens.hpp"

namespace lanewise::detail::foreign {

/// A declaration, or a member of a struct. Parts that it lacks are empty.
struct Declaration {
  std::string_view keyword;  // Such as `var`, `fn` or `struct`.
  std::string_view name;
  int line = 0;
  std::map<std::string_view, Tokens> attributes;
  Tokens space;  // What follows `var` in angle brackets.
  Tokens type;
  Tokens value;  // After `=`, or a struct's members, or a function's parameters and body.
};

class WgslModule {
 public:
  explicit WgslModule(const ForeignShader& shader);

  const std::vector<Declaration>& declarations() const { return declarations_; }
  const Declaration* find(std::string_view name) const;
  std::vector<Declaration> members_of(const Declaration& record) const;
  /// The names of the declarations that a function needs, directly or through others.
  std::set<std::string_view> reached_from(const Declaration& function) const;

  const ForeignShader& shader;

 private:
  std::size_t read_attributes(Tokens tokens, Declaration& declaration) const;
  std::size_t read_declaration(Tokens tokens);
  std::size_t require(Tokens tokens, std::size_t start, std::string_view text) const;

  std::vector<Token> tokens_;
  std::vector<Declaration> declarations_;
  std::map<std::string_view, std::size_t> positions_;
};

}  // namespace lanewise::detail::foreign
