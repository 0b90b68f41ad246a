// Single passes: a program's text goes in, and another comes out.
#include "passes/passes.hpp"

#include "backends/cuda/cuda.hpp"
#include "ir/text.hpp"
#include "ir/verify.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

using namespace detail;
using namespace detail::passes;

/// Passes rely on equal values having one name, and leave it to others to tidy up.
Program tidy(const Program& program) { return remove_dead_code(simplify(program)); }

template <class Pass>
void expect_rewrite(const Pass& pass, const std::string& head, const std::string& before,
                    const std::string& after) {
  Program program = tidy(ir::parse(head + before));
  const Facts facts{.parameters = std::vector<ParameterFacts>(program.parameter_count),
                    .proved = std::vector<std::uint8_t>(program.sites.size())};
  const Target target = cuda_target();
  if constexpr (std::is_invocable_v<Pass, Program>) {
    program = pass(program);
  } else {
    program = pass(program, {facts, target});
  }
  ir::verify(program);
  EXPECT_EQ(ir::print(tidy(program)), ir::print(tidy(ir::parse(head + after))));
}

template <class Pass>
void expect_unchanged(const Pass& pass, const std::string& head, const std::string& text) {
  expect_rewrite(pass, head, text, text);
}

const std::string floats = R"(kernel rank=1
  parameter a0 in float32 rank=1 restricted
  parameter a1 inout float32 rank=1 restricted
  %i: int32 = index)";

TEST(Text, IsReadBackAsItIsPrinted) {
  const std::string text = R"(kernel rank=1
  parameter a0 in float32 rank=2
  parameter a1 out float32 rank=1
  %0: int32 = index
  %1: int32 = shape a0 axis=1
  %2: int32 = for_ 0 %1 1 0:float32
    %3: float32 = argument %2
    %4: float32 = load a0 %0 %2
    %5: float32 = add %3 %4
    yield %5
  %6: float32 = result %2
  store a1 %0 %6
)";
  EXPECT_EQ(ir::print(ir::parse(text)), text);
}

TEST(Text, ThatIsWrongIsRefusedWithItsLine) {
  LANEWISE_EXPECT_ERROR(ValueError, ir::parse(""), "starts with the word kernel");
  LANEWISE_EXPECT_ERROR(ValueError, ir::parse(floats + "\n  %x: int32 = plus %i %i"), "line 5",
                        "plus");
  LANEWISE_EXPECT_ERROR(ValueError, ir::parse(floats + "\n  %x: int32 = add %i %j"), "line 5",
                        "%j");
  LANEWISE_EXPECT_ERROR(ValueError, ir::parse(floats + "\n  else"), "line 5", "follows no if_");
  EXPECT_THROW(ir::parse(floats + "\n  %x: int32 = add %i 1:float32"), Error);
  EXPECT_THROW(ir::parse(floats + "\n  store a7 %i 1:float32"), Error);
}

TEST(Pass, FusesAProductIntoItsSumButNotIntoADifferenceOfProducts) {
  const std::string head = floats + R"(
  %x: float32 = load a0 %i)";
  expect_rewrite(fuse_multiply_add, head, R"(
  %square: float32 = mul %x %x
  %sum: float32 = add %square 1:float32
  store a1 %i %sum)",
                 R"(
  %sum: float32 = fma %x %x 1:float32
  store a1 %i %sum)");
  expect_unchanged(fuse_multiply_add, head, R"(
  %square: float32 = mul %x %x
  %triple: float32 = mul %x 3:float32
  %difference: float32 = sub %square %triple
  store a1 %i %difference)");
}

TEST(Pass, SpellsOutAnExtremeOnlyWhereTheSignOfItsZeroShows) {
  const auto with_last = [](const std::string& statement) {
    Target target = cuda_target();
    target.matrix_units = MatrixUnits::hopper;
    const Facts facts{};
    return ir::print(define_extrema(ir::parse(floats + R"(
  %x: float32 = load a0 %i
  %least: float32 = min %x 0:float32
  %twice: float32 = mul %least 2:float32
  %is_less: bool = lt %twice %x
  %flag: float32 = cast %is_less
  )" + statement),
                                    {facts, target}));
  };
  EXPECT_EQ(with_last("store a1 %i %flag").find("select"), std::string::npos);
  EXPECT_NE(with_last("store a1 %i %twice").find("select"), std::string::npos);
}

TEST(Pass, SharesALoadUntilItsArrayIsWritten) {
  const Program before = ir::parse(floats + R"(
  %a: float32 = load a1 %i
  %b: float32 = load a1 %i
  store a1 0 %b
  %c: float32 = load a1 %i
  %sum: float32 = add %a %c
  store a1 1 %sum)");
  const Program after = ir::parse(floats + R"(
  %a: float32 = load a1 %i
  store a1 0 %a
  %c: float32 = load a1 %i
  %sum: float32 = add %a %c
  store a1 1 %sum)");
  EXPECT_EQ(ir::print(simplify(before)), ir::print(after));
}

TEST(Pass, InlinesAShortFunctionAtEachCall) {
  expect_rewrite(inline_functions, R"(kernel rank=1
  parameter a0 out int32 rank=1)",
                 R"(
  %square = function axis=1 field=1
    %x: int32 = argument %square
    %product: int32 = mul %x %x
    yield %product
  %i: int32 = index
  %first = call %square %i
  %a: int32 = result %first
  %second = call %square %a
  %b: int32 = result %second
  write a0 %i true %b)",
                 R"(
  %i: int32 = index
  %a: int32 = mul %i %i
  %b: int32 = mul %a %a
  write a0 %i true %b)");
}

TEST(Pass, HasABranchGiveWhatALaterChoiceWould) {
  const std::string head = floats + R"(
  %x: float32 = read a0 %i true
  %test: bool = lt 0:float32 %x
  %branch = if_ %test field=1
    %root: float32 = sqrt %x
    yield %root
  else)";
  expect_rewrite(merge_choices, head, R"(
    yield 0:float32
  %given: float32 = result %branch
  %chosen: float32 = select %test %given %x
  write a1 %i true %chosen)",
                 R"(
    yield %x
  %given: float32 = result %branch
  write a1 %i true %given)");
  expect_unchanged(merge_choices, head, R"(
    yield 0:float32
  %given: float32 = result %branch
  %chosen: float32 = select %test %given %x
  write a1 %i true %chosen
  write a1 0 true %given)");
}

TEST(Pass, WritesOutAShortLoop) {
  expect_rewrite(unroll_loops, floats, R"(
  %k: int32 = for_ 0 2 1 1:float32
    %product: float32 = argument %k
    %x: float32 = read a0 %k true
    %next: float32 = mul %product %x
    yield %next
  %total: float32 = result %k
  write a1 %i true %total)",
                 R"(
  %x: float32 = read a0 0 true
  %first: float32 = mul %x 1:float32
  %y: float32 = read a0 1 true
  %total: float32 = mul %first %y
  write a1 %i true %total)");
}

const std::string with_count = floats + R"(
  %n: int32 = shape a0)";

TEST(Pass, KeepsInARegisterWhatALoopKeepsChanging) {
  expect_rewrite(hoist_invariants, with_count, R"(
  %k: int32 = for_ 0 %n 1
    %factor: float32 = read a0 %i true
    %old: float32 = read a1 %i true
    %new: float32 = mul %old %factor
    write a1 %i true %new)",
                 R"(
  %runs: bool = lt 0 %n
  %factor: float32 = read a0 %i %runs
  %first: float32 = read a1 %i %runs
  %k: int32 = for_ 0 %n 1 %first
    %old: float32 = argument %k
    %new: float32 = mul %old %factor
    yield %new
  %last: float32 = result %k
  write a1 %i %runs %last)");
}

TEST(Pass, PutsOffAWriteThatOnlySomeIterationsMake) {
  const auto writes_in_loop = [&](const std::string& place) {
    const Program before = ir::parse(with_count + R"(
  %k: int32 = for_ 0 %n 1
    %x: float32 = read a0 %k true
    %is_less: bool = lt %x 0:float32
    if_ %is_less
      %old: float32 = read a1 )" + place +
                                     R"( true
      %new: float32 = add %old %x
      write a1 )" + place + " true %new");
    const Facts facts{.parameters = std::vector<ParameterFacts>(2),
                      .proved = std::vector<std::uint8_t>(before.sites.size())};
    const Program program = hoist_invariants(tidy(before), {facts, cuda_target()});
    return program[program.body.back()].op != Op::write;
  };
  EXPECT_FALSE(writes_in_loop("%i"));
  EXPECT_TRUE(writes_in_loop("%k"));
}

TEST(Pass, LeavesInALoopTheReadsOfAnArrayThatMayBeWritten) {
  expect_unchanged(hoist_invariants, R"(kernel rank=1
  parameter a0 in float32 rank=1
  parameter a1 inout float32 rank=1)",
                   R"(
  %n: int32 = shape a0
  %k: int32 = for_ 0 %n 1
    %x: float32 = read a0 0 true
    write a1 %k true %x)");
}

TEST(Pass, TestsTheEndsOfALoopsRangeOnce) {
  expect_rewrite(hoist_checks, with_count, R"(
  %size: uint32 = shape a1
  %k: int32 = for_ %i %n 1
    %at: uint32 = cast %k
    %inside: bool = lt %at %size
    write a1 %k %inside 1:float32)",
                 R"(
  %size: uint32 = shape a1
  %last: int32 = add %n -1
  %low: uint32 = cast %i
  %high: uint32 = cast %last
  %rises: bool = le %low %high
  %ends_inside: bool = lt %high %size
  %safe: bool = bit_and %rises %ends_inside
  %unsafe: bool = bit_not %safe
  if_ %unsafe bits=1
    %k: int32 = for_ %i %n 1 bits=1
      %at: uint32 = cast %k
      %inside: bool = lt %at %size
      write a1 %k %inside 1:float32
  else
    %j: int32 = for_ %i %n 1
      write a1 %j true 1:float32)");
}

TEST(Pass, JoinsNeighbouringAccessesOnlyIfTheyAreAligned) {
  const std::string pair = R"(
  %next: int32 = add %at 1
  %x: float32 = read a0 %at true
  %y: float32 = read a0 %next true
  %sum: float32 = add %x %y
  write a1 %i true %sum)";
  expect_rewrite(merge_accesses, floats + "\n  %at: int32 = mul %i 2", pair, R"(
  %both: float32 = read_vector a0 %at bits=2
  %x: float32 = extract %both
  %y: float32 = extract %both bits=1
  %sum: float32 = add %x %y
  write a1 %i true %sum)");
  expect_unchanged(merge_accesses, floats + "\n  %at: int32 = mul %i 3", pair);
}

TEST(Pass, JoinsAtomicsWhoseResultsAreUnused) {
  const std::string head = floats + R"(
  %at: int32 = mul %i 2
  %x: float32 = read a0 %i true)";
  const std::string three = R"(
  %next: int32 = add %at 1
  %a: float32 = update a1 %at true %x %x kind=add
  %b: float32 = update a1 %next true %x %x kind=add
  %c: float32 = update a1 %at true 1:float32 1:float32 kind=add)";
  expect_rewrite(merge_atomics, head, three, R"(
  %sum: float32 = add %x 1:float32
  update_vector a1 %at true %sum %x kind=add)");
  expect_unchanged(merge_atomics, head, three + "\n  write a1 %i true %c");
}

TEST(Pass, GivesADivisionAStandInOnlyForALikelyZero) {
  const std::string head = floats + R"(
  %x: float32 = read a0 %i true
  %d: float32 = read a1 %i true)";
  expect_rewrite(divide_zeros, head + "\n  %a: float32 = max %x 0:float32", R"(
  %q: float32 = div %a %d
  write a1 %i true %q)",
                 R"(
  %none: bool = eq %a 0:float32
  %top: float32 = select %none 9.313226e-10:float32 %a
  %q: float32 = div %top %d
  %zero: float32 = mul %a %q
  %r: float32 = select %none %zero %q
  write a1 %i true %r)");
  expect_unchanged(divide_zeros, head, R"(
  %q: float32 = div %x %d
  write a1 %i true %q)");
}

TEST(Pass, NarrowsTheBarriersThatNoGlobalWriteCrosses) {
  expect_rewrite(narrow_barriers, floats, R"(
  %x: float32 = read a0 %i true
  barrier
  write a1 %i true %x
  barrier
  %y: float32 = read a1 0 true
  write a1 1 true %y
  barrier)",
                 R"(
  %x: float32 = read a0 %i true
  barrier bits=1
  write a1 %i true %x
  barrier
  %y: float32 = read a1 0 true
  write a1 1 true %y
  barrier bits=1)");
  expect_unchanged(narrow_barriers, with_count, R"(
  %k: int32 = for_ 0 %n 1
    barrier
    write a1 %k true 1:float32)");
}

}  // namespace
}  // namespace lanewise::tests
