#include "passes/fault_report.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {

Program lower_prints(const Program& program) {
  if (!program.contains(Op::print)) return program;
  return expand_each(program, [](ir::Builder& out, const Instr& instr) -> Value {
    if (instr.op != Op::print) return ir::no_value;
    namespace log = ir::print_log;
    const int array = out.hidden_array(ir::Hidden::print_log);
    const int words = 2 + 2 * static_cast<int>(instr.args.size());
    const int last_start = log::words - log::entries - words;
    const Expr used = out.constant(int32, log::used);
    const Expr size = out.constant(uint32, words);
    // Once the log is full the counter stops, so that it cannot wrap around.
    const Expr start = out.variable(out.update(Atomic::load, array, used, size, size));
    out.if_(out.get(start) <= last_start,
            [&] { out.set(start, out.update(Atomic::add, array, used, size, size)); });
    const Expr entry = out.get(start);
    const auto append = [&] {
      const Expr offset = entry.cast(int32) + log::entries;
      out.write(array, offset, out.query(Op::kernel_id, uint32));
      const Expr site = size.like(instr.site);
      out.write(array, offset + 1, site);
      for (int k = 0; k < std::ssize(instr.args); ++k)
        write_words(out, array, offset + (2 + 2 * k), out.at(instr.args[k]));
    };
    const Value branch = out.if_(entry <= last_start, append);
    out.inside(branch, true, [&] {
      out.update(Atomic::exchange, array, used.like(log::overflowed), size, size);
    });
    return branch;
  });
}

}  // namespace lanewise::detail::passes
