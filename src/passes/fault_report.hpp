// Emits the code that fills the fault record.
#pragma once

#include <functional>

#include "ir/builder.hpp"
#include "ir/report_format.hpp"

namespace lanewise::detail::passes {

/// Writes a value at a position in the fault's record.
using PutWords = std::function<void(int, ir::Expr)>;

/// Claims the record. In the one lane that wins, `fill(array)` writes its details.
void emit_fault_report(ir::Builder& out, ir::fault_record::Kind kind,
                       const std::function<void(const PutWords&)>& fill);

/// Writes the bits of any scalar as two words, the low one first.
void write_words(ir::Builder& out, int array, ir::Expr offset, ir::Expr value);

}  // namespace lanewise::detail::passes
