// A lane that walks along a row makes one narrow access in each iteration. Taking the iterations
// four at a time, from an aligned one on, lets `merge_accesses` make one wide access of them:
//
//   for k in range(a, b): f(k)    becomes    f(k) until k is a multiple of 4;
//                                            f(k); f(k + 1); f(k + 2); f(k + 3) while 4 remain;
//                                            f(k) for the rest
//
// The iterations keep their order, and so sums keep their bits.
#include <algorithm>

#include "passes/alignment.hpp"
#include "passes/atomics.hpp"
#include "passes/dependence.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

constexpr int longest_round = 400;  // In operations.
constexpr int longest_to_vectorize = 2000;
constexpr int most_iterations = 8;
/// A driver unrolls each again, and its time grows faster than their number.
constexpr int most_loops = 8;

class LoopVectorizer : public Rewriter {
 public:
  LoopVectorizer(const Program& source, const Context& context)
      : Rewriter(source),
        context_(context),
        dependence_(source),
        accumulated_(find_accumulated(source)),
        size_(source.count_operations()) {}

 private:
  /// Whether an access goes along a row, and could be joined with those of the next iterations.
  bool walks(const Instr& instr, Value loop) const {
    const bool can_join = can_merge(in, context_.facts, instr) ||
                          (instr.op == Op::update && accumulated_[instr.array] &&
                           can_add_as_vector(in, context_, instr));
    return can_join && in.arrays[instr.array].element.is_scalar() &&
           dependence_.slope(instr.args[0], loop) == 1;
  }

  /// How many iterations would fill a wide access. It is 1 if none could be made.
  int choose_width(Value loop) const {
    int width = context_.target.is_eager ? 2 : 1;
    for (const Value value : in[loop].body) {
      const Instr& instr = in[value];
      if (!walks(instr, loop)) continue;
      const int fitting = context_.target.vector_bytes / in.arrays[instr.array].element.size;
      const int aligned = known_alignment(in, split_offset(in, instr.args[0]).base,
                                          [&](Value each) { return each == loop; });
      width = std::max(width, std::min({fitting, aligned, most_iterations}));
    }
    return width;
  }

  /// Emits a loop over the state, in which `body(counter, state)` gives the next state.
  template <class Body>
  Block emit_loop(Expr begin, Expr end, Block state, bool is_rare, const Body& body) {
    Instr loop{.op = Op::for_, .type = begin.type(), .args = {begin, end, begin.like(1)}};
    loop.args.insert(loop.args.end(), state.begin(), state.end());
    loop.bits = is_rare ? 1 : 0;
    const Expr counter = out.emit(std::move(loop));
    out.inside(counter, false, [&] {
      for (int k = 0; k < std::ssize(state); ++k)
        state[k] = out.argument(counter, k, out.at(state[k]).type());
      out.yield(body(counter, state));
    });
    return out.results(counter);
  }

  Value rewrite(Value value, const Instr& instr) override {
    const int width = is_plain_inner_loop(in, instr) ? choose_width(value) : 1;
    if (width == 1) return copy(value, instr);
    // Rows that start where data says are seldom long enough to pay for two more loops, unless
    // they save atomics.
    const bool saves_atomics = std::ranges::any_of(instr.body, [&](Value each) {
      return in[each].op == Op::update && walks(in[each], value);
    });
    if (dependence_.is_data(instr.args[0]) && known_alignment(in, instr.args[0]) < width &&
        !saves_atomics && !context_.target.is_eager)
      return copy(value, instr);
    const int length = in.count_operations(instr.body);
    if (width * length > longest_round || (size_ += (width + 1) * length) > longest_to_vectorize ||
        ++loops_ > most_loops)
      return copy(value, instr);

    const auto iterate = [&](Expr counter, const Block& state) {
      new_value[value] = counter;
      replace_arguments(value, state);
      return splice(instr.body);
    };
    const Expr begin = arg(instr, 0);
    const Expr end = max(begin, arg(instr, 1));
    const Expr trips = as_unsigned(end - begin);
    const Expr unaligned = as_unsigned(-begin) & (width - 1);
    const Expr head = min(unaligned, trips);
    const Expr rounds = ((trips - head) / width).cast(instr.type);
    const Expr start = begin + head.cast(instr.type);
    // The mask changes nothing where there is a round, and tells `known_alignment` so.
    const Expr aligned = start & ~start.like(width - 1);
    Block state = emit_loop(begin, start, passed_by(instr), true, iterate);
    state = emit_loop(rounds.like(0), rounds, state, false, [&](Expr round, Block carried) {
      const Expr first = round * width + aligned;
      for (int k = 0; k < width; ++k) carried = iterate(first + k, carried);
      return carried;
    });
    return replace_results(value, emit_loop(rounds * width + start, end, state, true, iterate));
  }

  const Context& context_;
  Dependence dependence_;
  std::vector<bool> accumulated_;
  int size_;
  int loops_ = 0;
};

}  // namespace

Program vectorize_loops(const Program& program, const Context& context) {
  if (program.is_tuned || context.target.vector_bytes == 0 || !program.contains(Op::for_))
    return program;
  return LoopVectorizer(program, context).run();
}

}  // namespace lanewise::detail::passes
