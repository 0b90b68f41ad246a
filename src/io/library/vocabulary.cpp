#include "io/library/vocabulary.hpp"

#include <fmt/core.h>

namespace lanewise::detail::io {
namespace {

using namespace detail_of;

// clang-format off
constexpr OperationWord operations[] = {
    {"constant", Op::constant, value},
    {"param", Op::param, array | field},
    {"shape", Op::shape, array | axis},
    {"lane_count", Op::lane_count, axis},
    {"group_count", Op::group_count, axis},
    {"group_size", Op::group_size, axis},
    {"index", Op::index, axis},
    {"local_index", Op::local_index, axis},
    {"group_index", Op::group_index, axis},
    {"min", Op::min, flag},
    {"max", Op::max, flag},
    {"sqrt", Op::sqrt, flag},
    {"cast", Op::cast, flag},
    {"check", Op::check, flag},
    {"ballot", Op::ballot, flag},
    {"select", Op::select, choice},
    {"overflows", Op::overflows, combiner},
    {"if", Op::if_, results | flag | body | else_body},
    {"for", Op::for_, flag | body},
    {"loop", Op::loop, body},
    {"function", Op::function, arguments | results | flag | body},
    {"argument", Op::argument, position},
    {"result", Op::result, position},
    {"group_scan", Op::group_scan, part | combiner},
    {"subgroup_reduce", Op::subgroup_reduce, combiner},
    {"subgroup_scan", Op::subgroup_scan, combiner},
    {"declare", Op::declare, array},
    {"load", Op::load, array | field | sides},
    {"store", Op::store, array | field | sides},
    {"atomic", Op::atomic, array | field | sides | atomic},
    {"tile_column", Op::tile_column, sides},
    {"tile_inside", Op::tile_inside, array | sides},
    {"tile_reduce", Op::tile_reduce, field | sides | combiner},
    {"tile_product", Op::tile_product, field | sides | flag},
    {"add", Op::add}, {"sub", Op::sub}, {"mul", Op::mul}, {"div", Op::div}, {"rem", Op::rem},
    {"floor_div", Op::floor_div}, {"floor_mod", Op::floor_mod}, {"mul_high", Op::mul_high},
    {"neg", Op::neg}, {"abs", Op::abs}, {"fma", Op::fma}, {"floor", Op::floor}, {"ceil", Op::ceil},
    {"trunc", Op::trunc}, {"rint", Op::rint}, {"bit_and", Op::bit_and}, {"bit_or", Op::bit_or},
    {"bit_xor", Op::bit_xor}, {"bit_not", Op::bit_not}, {"shl", Op::shl}, {"shr", Op::shr},
    {"popcount", Op::popcount}, {"countl_zero", Op::countl_zero}, {"countr_zero", Op::countr_zero},
    {"reverse_bits", Op::reverse_bits}, {"eq", Op::eq}, {"ne", Op::ne}, {"lt", Op::lt},
    {"le", Op::le}, {"is_nan", Op::is_nan}, {"bit_cast", Op::bit_cast}, {"exp", Op::exp},
    {"exp2", Op::exp2}, {"expm1", Op::expm1}, {"log", Op::log}, {"log2", Op::log2},
    {"log10", Op::log10}, {"log1p", Op::log1p}, {"sin", Op::sin}, {"cos", Op::cos},
    {"tan", Op::tan}, {"asin", Op::asin}, {"acos", Op::acos}, {"atan", Op::atan},
    {"sinh", Op::sinh}, {"cosh", Op::cosh}, {"tanh", Op::tanh}, {"asinh", Op::asinh},
    {"acosh", Op::acosh}, {"atanh", Op::atanh}, {"erf", Op::erf}, {"round", Op::round},
    {"pow", Op::pow}, {"atan2", Op::atan2}, {"hypot", Op::hypot}, {"copysign", Op::copysign},
    {"fmod", Op::fmod}, {"fast_exp2", Op::fast_exp2}, {"fast_log2", Op::fast_log2},
    {"fast_sin", Op::fast_sin}, {"fast_cos", Op::fast_cos}, {"fast_sqrt", Op::fast_sqrt},
    {"fast_rsqrt", Op::fast_rsqrt}, {"fast_div", Op::fast_div},
    {"subgroup_lane", Op::subgroup_lane}, {"subgroup_active", Op::subgroup_active},
    {"subgroup_size", Op::subgroup_size}, {"subgroup_shuffle", Op::subgroup_shuffle},
    {"call", Op::call}, {"yield", Op::yield}, {"break", Op::break_}, {"continue", Op::continue_},
    {"barrier", Op::barrier}, {"print", Op::print}, {"tile_turn", Op::tile_turn},
};
// clang-format on

}  // namespace

std::span<const OperationWord> operation_words() { return operations; }

const OperationWord& operation_named(std::string_view word) {
  const auto* const found = std::ranges::find(operations, word, &OperationWord::word);
  if (found != std::end(operations)) return *found;
  throw Malformed{fmt::format("there is no operation {}", quoted(word))};
}

const OperationWord& word_for(Op op) {
  const auto* const found = std::ranges::find(operations, op, &OperationWord::op);
  if (found != std::end(operations)) return *found;
  throw Malformed{fmt::format("the format has no word for the operation {}", ir::info(op).name)};
}

}  // namespace lanewise::detail::io
