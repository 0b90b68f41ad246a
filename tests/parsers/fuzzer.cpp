// libFuzzer's entry points. Usage: fuzzer --HARNESS CORPUS [OPTION...]. fuzz.py builds it.
#include <algorithm>
#include <cstring>
#include <random>

#include "parsers/harness.hpp"

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

namespace {

const parsers::Harness* chosen = nullptr;

/// Repeats a short run of bytes to fill the room, so that quadratic time passes the time limit.
void stretch(std::string& input, std::size_t room, std::minstd_rand& random) {
  const std::size_t start = random() % input.size();
  const std::string run = input.substr(start, 1 + random() % 24);
  std::string copies;
  while (input.size() + copies.size() + run.size() <= room) copies += run;
  input.insert(start, copies);
}

/// Changes whole words and instructions. Few changes of bytes get past SPIR-V's validator.
void change_instruction(std::string& input, std::minstd_rand& random) {
  const std::size_t first = input.find("\x03\x02\x23\x07");
  if (first == std::string::npos) return;
  std::vector<std::uint32_t> words((input.size() - first) / 4);
  std::memcpy(words.data(), input.data() + first, 4 * words.size());
  std::vector<std::ptrdiff_t> starts;
  for (std::size_t k = 5; k < words.size() && words[k] >> 16 != 0; k += words[k] >> 16) {
    if (k + (words[k] >> 16) <= words.size()) starts.push_back(static_cast<std::ptrdiff_t>(k));
  }
  if (starts.empty()) return;
  const auto pick = [&] { return words.begin() + starts[random() % starts.size()]; };
  const auto at = pick();
  const std::vector copy(at, at + (*at >> 16));
  constexpr std::uint32_t edges[] = {0, 0xffff, 0x7fffffff, 0x80000000, 0xfffffff0, 0xffffffff};
  std::uint32_t& word = at[static_cast<std::ptrdiff_t>(random() % copy.size())];
  switch (random() % 6) {
    case 0: words.erase(at, at + std::ssize(copy)); break;
    case 1: words.insert(pick(), copy.begin(), copy.end()); break;
    case 2: word = edges[random() % std::size(edges)]; break;
    case 3: word += random() % 2 == 0 ? 1 : -1; break;
    default: word = (word & 0xffff0000) | random() % 48;
  }
  input.replace(first, std::string::npos, reinterpret_cast<const char*>(words.data()),
                4 * words.size());
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  const std::vector<std::string> words(*arguments, *arguments + *count);
  for (const parsers::Harness* harness : parsers::harnesses) {
    if (words.at(1) == "--" + std::string(harness->name)) chosen = harness;
  }
  parsers::require(chosen != nullptr, "the first argument names a harness");
  if (!std::filesystem::is_directory(words.at(2))) return 0;  // It is an input to run again.
  int number = 0;
  for (const std::string& seed : chosen->seeds())
    parsers::write_file(words[2] + "/seed" + std::to_string(++number), seed);
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  std::minstd_rand random(seed);
  random.discard(1);
  const bool stretches = size > 0 && random() % 4000 == 0;
  const bool has_form = chosen == &parsers::spirv || chosen == &parsers::exported;
  if (!stretches && (!has_form || random() % 4 == 0))
    return LLVMFuzzerMutate(data, size, std::min(room, size + 256));
  std::string input(data, data + size);
  if (stretches) {
    stretch(input, room, random);
  } else if (chosen == &parsers::exported) {
    parsers::change_definition(input, random);
  } else {
    change_instruction(input, random);
  }
  return input.copy(reinterpret_cast<char*>(data), room);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen->check({reinterpret_cast<const char*>(data), size});
  return size > 4096 ? -1 : 0;  // Long inputs stay out of the corpus, which they would slow.
}
// NOLINTEND(readability-identifier-naming)
