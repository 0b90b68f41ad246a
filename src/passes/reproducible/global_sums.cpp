// A launch that adds floats to its parameters becomes three. The survey rehearses it, to raise the
// tags and count the terms. The main kernel does all its work, but adds to the words. The last adds
// those to the array.
#include <algorithm>

#include "ir/tiles.hpp"
#include "passes/passes.hpp"
#include "passes/reproducible/sums.hpp"

namespace lanewise::detail::passes {
namespace {

/// `count` new parameters, after the others.
Program with_room_for(Program program, int count) {
  const int first = std::exchange(program.parameter_count, program.parameter_count + count);
  program.arrays.insert(program.arrays.begin() + first, count, {});
  for (Instr& instr : program.instrs) {
    if (ir::has(instr.op, ir::trait::named) && instr.array >= first) instr.array += count;
  }
  for (ir::Site& site : program.sites) site.array += site.array >= first ? count : 0;
  return program;
}

ir::Array array_of(const std::string& name, Role role, ElementType element, int rank) {
  return {.name = name, .role = role, .element = std::move(element), .rank = rank};
}

Expr load(ir::Builder& out, int array, const Block& indices, int field) {
  const DType type = out.program().arrays[array].element.fields[field].type;
  return out.emit({.op = Op::load, .type = type, .args = indices, .array = array, .field = field});
}

Expr drop_from(ir::Builder& out, int count) {
  return FixedPoint::drop_for(load(out, count, {}, 0).cast(uint64));
}

enum class Run : std::uint8_t { survey, main };

class GlobalSums : public Rewriter {
 public:
  GlobalSums(const Program& source, const std::map<int, Accumulators>& sums, int count,
             const Rehearsal& rehearsal, Run run)
      : Rewriter(source),
        sums_(sums),
        count_(count),
        rehearsal_(rehearsal),
        surveys_(run == Run::survey) {}

 private:
  /// Sums wait for those that follow, so that the loads of their tags are in flight together.
  struct Waiting {
    Instr access;
    Expr seen;
    bool is_sum;
  };
  static constexpr std::size_t most_waiting = 16;

  void rewrite_body() override {
    if (!surveys_) {
      drop_ = drop_from(out, count_);
      return rewrite_block(in.body);
    }
    const DType type = in.arrays[count_].element.fields[0].type;
    terms_ = out.variable(out.constant(type, 0));
    rewrite_block(in.body);
    const Expr terms = out.get(terms_);
    out.emit({.op = Op::atomic,
              .type = type,
              .args = {terms, terms},
              .array = count_,
              .bits = static_cast<Bits>(Atomic::add)});
  }

  void rewrite_block(const Block& block) override {
    Rewriter::rewrite_block(block);
    finish_waiting();
  }

  Value rewrite(Value value, const Instr& instr) override {
    const bool is_sum = is_float_sum(in, instr) && sums_.contains(instr.array);
    const bool is_private = rehearsal_.is_private(value);
    if (is_sum || (surveys_ && is_private && sums_.at(instr.array).has(instr.field))) {
      Instr access = translated(instr);
      const Expr seen = sums_.at(instr.array).read_tag(out, access);
      waiting_.push_back({std::move(access), seen, is_sum});
    }
    const bool stays = surveys_ ? rehearsal_.keeps(value) : !is_sum;
    const bool may_pass =
        ir::is_pure(instr.op) || instr.op == Op::check || (instr.op == Op::load && !is_private);
    if ((stays && !may_pass) || waiting_.size() == most_waiting) finish_waiting();
    return stays ? copy(value, instr) : out.constant(instr.type, 0).value;
  }

  void finish_waiting() {
    for (const auto& [access, seen, is_sum] : std::exchange(waiting_, {})) {
      const Accumulators& own = sums_.at(access.array);
      surveys_ ? own.raise_tag(out, access, seen, is_sum) : own.add(out, access, seen, drop_);
      if (surveys_ && is_sum) out.set(terms_, out.get(terms_) + 1);
    }
  }

  const std::map<int, Accumulators>& sums_;
  int count_;
  const Rehearsal& rehearsal_;
  bool surveys_;
  Expr drop_, terms_;
  std::vector<Waiting> waiting_;
};

void require_long_atomics(const Program& program, const Rehearsal& rehearsal) {
  for (const Value sum : rehearsal.sums()) {
    if (!ir::is_tile_access(program[sum])) continue;
    refuse_irreproducible(program, program[sum].site,
                          "adding tiles of floats needs atomics of 64 bits",
                          "store each group's tile, and sum those");
  }
}

/// An element that is private through one argument must be so through all that reach it.
void share_words(const Program& program, const Rehearsal& rehearsal, const RewriteOptions& options,
                 std::map<int, Accumulators>& sums) {
  std::map<int, std::set<int>> families;
  for (const int array : rehearsal.entangled()) families[options.homes[array]].insert(array);
  for (auto& [home, family] : families) {
    std::set<int> fields;
    int leader = -1;
    for (const Value sum : rehearsal.sums()) {
      if (options.homes[program[sum].array] != home) continue;
      family.insert(leader = program[sum].array);
      fields.insert(program[sum].field);
    }
    const ElementType& element = program.arrays[leader].element;
    Accumulators shared(element, {fields.begin(), fields.end()}, options.has_short_atomics, false);
    shared.leader = leader;
    for (const int array : family) {
      if (program.arrays[array].element != element) refuse_overlap(program, array, leader);
      sums.insert_or_assign(array, shared);
    }
  }
}

/// The main kernel reports what is out of range.
void simplify_interface(Rewritten& rewritten, int count) {
  Program& survey = rewritten.survey;
  if (survey.bounds == Bounds::report) survey.bounds = Bounds::quiet;
  std::vector<bool> is_read(survey.arrays.size()), is_written(is_read);
  survey.walk(survey.body, [&](Value, const Instr& instr) {
    if (ir::is_access(instr.op)) is_read[instr.array] = true;
    if (ir::is_memory_write(instr.op)) is_written[instr.array] = true;
  });
  for (int k = 0; k < std::ssize(survey.arrays); ++k) {
    ir::Array& array = survey.arrays[k];
    if (std::exchange(array.is_always_checked, false)) survey.bounds = Bounds::quiet;
    if (k >= count || !array.is_writable()) continue;
    if (is_written[k] && array.role == Role::inout) rewritten.written.push_back(k);
    if (is_read[k]) continue;
    array.role = Role::in;
    array.restricted = true;
    rewritten.unread.push_back(k);
  }
}

}  // namespace

void refuse_overlap(const Program& program, int array, int sum) {
  refuse_irreproducible(program, 0,
                        program.arrays[array].name + " overlaps " + program.arrays[sum].name +
                            ", to which floats are added, but is no view of the same elements",
                        "give the two separate memory");
}

Rewritten rewrite_global_sums(const Program& program, const RewriteOptions& options) {
  std::map<int, Accumulators> sums = accumulators_for(program, false, options);
  if (sums.empty()) return {.main = program};
  const Rehearsal rehearsal(program, program.body, false, options.homes);
  if (options.has_short_atomics) require_long_atomics(program, rehearsal);
  share_words(program, rehearsal, options, sums);
  const int count = program.parameter_count;
  Program source = with_room_for(program, 1 + 2 * static_cast<int>(sums.size()));
  if (source.parameter_count > ir::max_parameters)
    refuse_irreproducible(program, 0, "it has too many parameters", "split the kernel");
  // A short count wraps only in a launch that no driver would let finish.
  Rewritten rewritten{.count_element = scalar_element(options.has_short_atomics ? uint32 : uint64)};
  source.arrays[count] = array_of("a count", Role::inout, rewritten.count_element, 0);
  int next = count + 1;
  for (auto& [array, own] : sums) {
    const ir::Array& origin = program.arrays[array];
    const int rank = origin.rank + (own.has_axis ? 1 : 0);
    source.arrays[own.tags = next++] = array_of(origin.name, Role::in, own.tags_type, rank);
    source.arrays[own.words = next++] = array_of(origin.name, Role::inout, own.words_type, rank);
    source.arrays[own.tags].restricted = true;
  }

  rewritten.survey =
      remove_dead_code_and_loads(GlobalSums(source, sums, count, rehearsal, Run::survey).run());
  simplify_interface(rewritten, count);
  source.arrays[count].role = Role::in;
  rewritten.main = GlobalSums(source, sums, count, rehearsal, Run::main).run();
  rewritten.sums = std::move(sums);
  return rewritten;
}

Program finishing_kernel(const Rewritten& rewritten, int parameter, int rank) {
  const ir::Array& origin = rewritten.main.arrays[parameter];
  Accumulators own = rewritten.sums.at(parameter);
  own.words = 2;
  ir::Interface kernel;
  kernel.name = "fixed-point sums";
  kernel.sites = {rewritten.main.sites[0]};
  kernel.arrays = {array_of(origin.name, Role::inout, origin.element, rank),
                   array_of("a count", Role::in, rewritten.count_element, 0),
                   array_of(origin.name, Role::in, own.words_type, rank + (own.has_axis ? 1 : 0))};
  kernel.parameter_count = 3;
  kernel.rank = std::max(rank, 1);
  kernel.bounds = Bounds::unchecked;
  kernel.is_users = false;
  ir::Builder out(std::move(kernel));

  Block position;
  for (int axis = 0; axis < rank; ++axis) position.push_back(out.query(Op::index, int64, axis));
  own.finish(
      out, 0, drop_from(out, 1),
      [&](Accumulators::Place place) {
        Block indices = position;
        if (place.position >= 0) indices.push_back(out.constant(int32, place.position));
        return load(out, place.array, indices, place.field);
      },
      [&](Accumulators::Place place, Expr total) {
        Instr store{.op = Op::store, .args = position, .array = place.array, .field = place.field};
        store.args.push_back(total);
        out.emit(std::move(store));
      });
  return out.finish();
}

}  // namespace lanewise::detail::passes
