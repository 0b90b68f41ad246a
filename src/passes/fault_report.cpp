#include "passes/fault_report.hpp"

namespace lanewise::detail::passes {

void emit_fault_report(ir::Builder& out, ir::fault_record::Kind kind,
                       const std::function<void(const PutWords&)>& fill) {
  namespace format = ir::fault_record;
  const int claim = out.hidden_array(ir::Hidden::fault_claim);
  const int record = out.hidden_array(ir::Hidden::fault_record);
  const ir::Expr slot = out.query(Op::report_slot, int32);
  const ir::Expr taken = out.constant(uint32, 1);
  out.if_(out.update(Atomic::exchange, claim, slot, taken, taken) == 0, [&] {
    const ir::Expr start = slot * format::words + format::start_of(0);
    const auto put = [&](int word, ir::Expr value) {
      write_words(out, record, start + word, value);
    };
    fill(put);
    put(format::kind, taken.like(static_cast<int>(kind)));
    put(format::kernel, out.query(Op::kernel_id, uint32));
    out.write(record, slot.like(format::any), taken);
  });
}

// The host clears the words beforehand, so a narrow value needs only the first.
void write_words(ir::Builder& out, int array, ir::Expr offset, ir::Expr value) {
  const ir::Expr bits = value.type() == bool_ ? value : as_unsigned(value);
  out.write(array, offset, bits.cast(uint32));
  if (bits.type() != uint64) return;
  const ir::Expr high = (bits >> 32).cast(uint32);
  out.write(array, offset + 1, high);
}

}  // namespace lanewise::detail::passes
