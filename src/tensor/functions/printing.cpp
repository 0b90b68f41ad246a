// Tensors as text, in the form of NumPy's `str`.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ostream>

#include "core/float_mode.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "runtime/memory/observer.hpp"
#include "runtime/work/transfers.hpp"

namespace lanewise {
namespace {

using namespace detail;

constexpr std::int64_t most_in_full = 1000;
constexpr std::int64_t edge_items = 3;
constexpr std::size_t line_width = 75;
constexpr int most_decimals = 8;

/// The fewest significant digits that tell a float from its neighbours, as in "1.25e+02".
std::string shortest(Number number, int most_digits = 17) {
  const double value = to_double(number);
  for (int decimals = 0;; ++decimals) {
    std::string text = fmt::format("{:#.{}e}", value, decimals);
    if (decimals + 1 >= most_digits ||
        convert(std::strtod(text.c_str(), nullptr), number.type) == number.bits)
      return text;
  }
}

/// The parts of a float's text: before the point, after it, and the exponent with its sign.
struct Digits {
  std::string whole, fraction, exponent;

  Digits(Number number, bool scientific, int decimals) {
    std::string text = shortest(number, scientific ? decimals + 1 : 17);
    const std::size_t mark = text.find('e');
    exponent = text.substr(mark + 1);
    const int needed = static_cast<int>(mark - text.find('.')) - 1 - std::stoi(exponent);
    text = scientific ? text.substr(0, mark)
                      : fmt::format("{:#.{}f}",
                                    needed > decimals ? to_double(number)
                                                      : std::strtod(text.c_str(), nullptr),
                                    std::clamp(needed, 0, decimals));
    whole = text.substr(0, text.find('.'));
    fraction = text.substr(whole.size() + 1, text.find_last_not_of('0') - whole.size());
  }
};

std::string word_for(Number number) {
  if (number.type == bool_) return number.bits != 0 ? "True" : "False";
  return is_float(number.type) && std::isnan(to_double(number)) ? "nan" : detail::to_string(number);
}

bool is_finite_float(Number number) {
  return is_float(number.type) && std::isfinite(to_double(number));
}

/// The size from which a type's floats are shown with an exponent.
double scientific_from(DType type) { return is_half(type) ? 1e3 : type == float32 ? 1e6 : 1e8; }

std::string format_alone(Number number) {
  if (!is_finite_float(number)) return word_for(number);
  const double size = std::abs(to_double(number));
  const bool scientific =
      size != 0 &&
      (size < 1e-4 || size >= (number.type == float64 ? 1e16 : scientific_from(number.type)));
  const Digits digits(number, scientific, 24);
  if (scientific)
    return digits.whole + (digits.fraction.empty() ? "" : ".") + digits.fraction + "e" +
           digits.exponent;
  return digits.whole + "." + (digits.fraction.empty() ? "0" : digits.fraction);
}

std::string with_sign(const std::string& word) { return word[0] == '-' ? word : "+" + word; }

/// As Python shows a complex number.
std::string format_alone(Number re, Number im) {
  const auto brief = [](Number part) {
    const std::string word = format_alone(part);
    return word.ends_with(".0") ? word.substr(0, word.size() - 2) : word;
  };
  return re.bits == 0 ? brief(im) + "j" : fmt::format("({}{}j)", brief(re), with_sign(brief(im)));
}

void add_imaginary(std::vector<std::string>& words, std::vector<std::string> parts) {
  for (std::size_t k = 0; k < words.size(); ++k)
    words[k] += parts[k].insert(parts[k].find_last_not_of(' ') + 1, "j");
}

/// All of one width, with their points in line.
std::vector<std::string> format_together(const std::vector<Number>& numbers,
                                         bool is_signed = false) {
  double least = HUGE_VAL;
  double greatest = 0;
  for (const Number number : numbers) {
    if (!is_finite_float(number) || to_double(number) == 0) continue;
    least = std::min(least, std::abs(to_double(number)));
    greatest = std::max(greatest, std::abs(to_double(number)));
  }
  const DType type = numbers[0].type;
  const double smallest_plain = is_float(type) ? to_double({type, convert(1e-4, type)}) : 0;
  const bool scientific =
      greatest >= scientific_from(type) || least < smallest_plain || greatest / least > 1000;
  std::size_t fraction = 0;
  std::size_t exponent = 0;
  for (const Number number : numbers) {
    if (!is_finite_float(number)) continue;
    const Digits digits(number, scientific, most_decimals);
    fraction = std::max(fraction, digits.fraction.size());
    exponent = std::max(exponent, digits.exponent.size() - 1);
  }
  std::vector<std::string> words;
  std::size_t width = type == bool_ ? 5 : 0;
  for (const Number number : numbers) {
    words.push_back(word_for(number));
    if (is_finite_float(number)) {
      const Digits digits(number, scientific, most_decimals);
      words.back() =
          scientific ? fmt::format("{}.{:0<{}}e{}{:0>{}}", digits.whole, digits.fraction, fraction,
                                   digits.exponent[0], digits.exponent.substr(1), exponent)
                     : fmt::format("{}.{:<{}}", digits.whole, digits.fraction, fraction);
    }
    if (is_signed) words.back() = with_sign(words.back());
    width = std::max(width, words.back().size());
  }
  for (std::string& word : words) word.insert(0, width - word.size(), ' ');
  return words;
}

/// Lays out the next words as the axes from `axis` on. Axes marked in `cut` have a gap.
std::string lay_out(const Shape& shape, const std::vector<bool>& cut, int axis,
                    const std::string*& next) {
  const bool is_row = axis == shape.rank() - 1;
  const std::string indent(axis + 1, ' ');
  std::string text = "[";
  std::size_t column = indent.size();
  const auto add = [&](const std::string& item) {
    if (text.size() > 1 && is_row && column + 1 + item.size() < line_width - axis) {
      text += ' ';
      ++column;
    } else if (text.size() > 1) {
      text.erase(text.find_last_not_of(' ') + 1);
      text += std::string(std::max(shape.rank() - axis - 1, 1), '\n') + indent;
      column = indent.size();
    }
    text += item;
    column += item.size();
  };
  for (std::int64_t k = 0; k < shape[axis]; ++k) {
    if (cut[axis] && k == edge_items) add("...");
    add(is_row ? *next++ : lay_out(shape, cut, axis + 1, next));
  }
  return text + "]";
}

}  // namespace

std::string to_string(const Tensor& x) {
  const detail::DefaultFloatMode mode;
  if (x.size() == 0) return "[]";
  Tensor shown = x;
  std::vector<bool> cut(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    cut[axis] = x.size() > most_in_full && x.shape()[axis] > 2 * edge_items;
    if (!cut[axis]) continue;
    Layout head = shown.layout();
    head.shape[axis] = edge_items;
    Layout tail = head;
    tail.offset += (x.shape()[axis] - edge_items) * tail.strides[axis];
    shown = concat({shown.viewed(head, false), shown.viewed(tail, false)}, axis);
  }
  std::vector<std::byte> bytes(shown.size() * size_of(x.dtype()));
  const Unobserved unobserved;  // Text carries no derivative.
  download_array(bytes.data(), contiguous(shown).evaluated());
  const DType part = part_type(x.dtype());
  const auto numbers_from = [&](std::size_t at) {
    std::vector<Number> numbers;
    for (; at < bytes.size(); at += size_of(x.dtype()))
      numbers.emplace_back(part, load_bits(&bytes[at], part));
    return numbers;
  };
  const std::vector<Number> re = numbers_from(0);
  const std::vector<Number> im = numbers_from(is_complex(x.dtype()) ? size_of(part) : bytes.size());
  if (x.rank() == 0) return im.empty() ? format_alone(re[0]) : format_alone(re[0], im[0]);
  std::vector<std::string> words = format_together(re);
  if (!im.empty()) add_imaginary(words, format_together(im, true));
  const std::string* next = words.data();
  return lay_out(shown.shape(), cut, 0, next);
}

std::ostream& operator<<(std::ostream& stream, const Tensor& x) { return stream << to_string(x); }

}  // namespace lanewise
