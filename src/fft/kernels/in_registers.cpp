// A pass on a GPU, where memory sets the pace: it reads and writes each element once. A thread
// holds a butterfly or a few in registers, and between stages the threads exchange them in shared
// memory.
//
//   4096 = 16 * 16 * 16:   read, butterfly | exchange, twiddle, butterfly | the same, write
//
// In Stockham's order, butterfly j of every stage takes the elements j + r * length / radix, and
// the last stage gives those too. So neighbouring threads read and write neighbouring elements, and
// a convolution goes back, with the radices reversed, from the registers in which it arrived.
#include <numeric>

#include "fft/kernels/exchange.hpp"
#include "fft/kernels/strategies.hpp"

namespace lanewise::detail::fourier {
namespace {

/// A thread's place: both are unsigned.
struct Seat {
  Value line, thread;
};

struct Stage {
  int radix, done;
  int first_root;
  /// For its results.
  Exchange exchange;
};

class RegisterEmitter {
 public:
  RegisterEmitter(const AnyLanes& lanes, Lines& lines, const AnyArray& roots,
                  const AnyArray& filter)
      : lanes_(lanes), lines_(lines), roots_(roots), filter_(filter) {
    const std::vector<int>& radices = form_.in_registers.radices;
    add_stages(radices, 0);
    if (form_.convolves) add_stages({radices.rbegin(), radices.rend()}, length_);
  }

  void run() {
    const Seat loads = seat(form_.load.is_across), stores = seat(form_.store.is_across);
    const bool unpacks = form_.store.fold == Fold::unpacking;
    if (stages_.size() == 1 && !unpacks && !form_.in_registers.writes_in_order) {
      if_(exists(loads), [&] {
        read(loads);
        transform(stages_[0], loads);
        write(loads);
      });
      return;
    }
    int pitch = 0;
    for (const Stage& stage : stages_) pitch = std::max(pitch, stage.exchange.pitch);
    shared_.emplace(shared_array(form_.type, 2 * pitch * form_.in_registers.lines, uninitialized));
    read(loads);
    transform(stages_[0], loads);
    for (std::size_t k = 1; k < stages_.size(); ++k) {
      if (stages_[k].done == 1) {
        apply_filter(stores);
      } else {
        share(stages_[k - 1], k == 1 ? loads : stores);
        take(stages_[k - 1].exchange, stages_[k].radix, stores);
      }
      transform(stages_[k], stores);
    }
    if (unpacks || form_.in_registers.writes_in_order) {
      share(stages_.back(), stages_.size() == 1 ? loads : stores);
      return form_.in_registers.writes_in_order ? write_in_order() : unpack(stores);
    }
    if_(exists(stores), [&] { write(stores); });
  }

 private:
  void add_stages(const std::vector<int>& radices, int first_root) {
    int done = 1;
    for (const int radix : radices) {
      const bool is_across = (stages_.empty() ? form_.load : form_.store).is_across;
      stages_.push_back(
          {radix, done, first_root,
           plan_exchange(form_, length_, done, radix, is_across, form_.store.is_across)});
      done *= radix;
    }
  }

  Seat seat(bool is_across) const {
    const Value lane = cast(lanes_.local_index(), uint32);
    const Value lines = lane.like(form_.in_registers.lines), threads = lane.like(threads_);
    if (form_.in_registers.lines == 1) return {lane.like(0), lane};
    return is_across ? Seat{lane % lines, lane / lines} : Seat{lane / threads, lane % threads};
  }

  Value number_of(const Seat& seat) const {
    return lanes_.group_index() * form_.in_registers.lines + lines_.index(seat.line);
  }
  Value line_count() const {
    const std::vector<Value>& numbers = lines_.numbers;
    return numbers[number::before] * numbers[number::parts] * numbers[number::after];
  }
  Value exists(const Seat& seat) const { return number_of(seat) < line_count(); }

  int slots_for(int count) const { return (count - 1) / threads_ + 1; }
  /// Which of `count` things a thread has in a slot. One that has none repeats the last.
  Value item(const Seat& seat, int slot, int count) const {
    const Value j = seat.thread + seat.thread.like(slot * threads_);
    return (slot + 1) * threads_ > count ? min(j, j.like(count - 1)) : j;
  }
  /// Leaves out the threads that only repeat.
  void if_own(const Seat& seat, int slot, int count, const std::function<void()>& body) const {
    if ((slot + 1) * threads_ <= count) return body();
    if_(seat.thread < seat.thread.like(count - slot * threads_), body);
  }
  /// Of a butterfly's values, those that a convolution's signal can have.
  int used_of(int radix) const { return form_.convolves ? radix / 2 + radix % 2 : radix; }

  void read(const Seat& seat) {
    const Line line = lines_.numbered(min(number_of(seat), line_count() - 1));
    const int radix = stages_[0].radix, count = length_ / radix;
    for (int slot = 0; slot < slots_for(count); ++slot) {
      Complexes& own =
          held_.emplace_back(lines_.read(line, item(seat, slot, count), count, used_of(radix)));
      while (std::ssize(own) < radix) own.push_back(zero_of(form_.type));
    }
  }

  void write(const Seat& seat) {
    const Line line = lines_.numbered(number_of(seat));
    const int radix = stages_.back().radix, count = length_ / radix;
    for (int slot = 0; slot < slots_for(count); ++slot) {
      const Complexes used(held_[slot].begin(), held_[slot].begin() + used_of(radix));
      if_own(seat, slot, count, [&] { lines_.write(line, item(seat, slot, count), count, used); });
    }
  }

  void transform(const Stage& stage, const Seat& seat) {
    std::vector<Complexes> results;
    for (int slot = 0; slot < std::ssize(held_); ++slot) {
      Complexes& own = held_[slot];
      if (stage.done != 1) {
        const Value j =
            threads_ % stage.done == 0 ? seat.thread : item(seat, slot, length_ / stage.radix);
        const Value k = cast(j % j.like(stage.done), int32);
        Complexes twiddles{zero_of(form_.type)};
        for (int r = 1; r < stage.radix; ++r) {
          const int near = r % direct_roots;
          twiddles.push_back(near == r || near == 0
                                 ? read_complex(roots_, k, stage.first_root + r * stage.done)
                                 : times(twiddles[near], twiddles[r - near]));
          set(own[r], times(own[r], twiddles[r]));
        }
      }
      results.push_back(butterfly(own));
    }
    held_.swap(results);
  }

  void apply_filter(const Seat& seat) {
    const int count = length_ / static_cast<int>(held_[0].size());
    for (int slot = 0; slot < std::ssize(held_); ++slot) {
      const Value j = cast(item(seat, slot, count), int32);
      for (int r = 0; Complex & z : held_[slot])
        set(z, times(conj(z), read_complex(filter_, j, r++ * count)));
    }
  }

  void share(const Stage& stage, const Seat& seat) {
    if (std::exchange(has_shared_, true)) barrier();
    const auto [block, pad, pitch] = stage.exchange;
    const int count = length_ / stage.radix;
    for (int slot = 0; slot < std::ssize(held_); ++slot) {
      const Value j = item(seat, slot, count), done = j.like(stage.done);
      const Value first =
          cast(seat.line * j.like(pitch) + j / done * j.like(block + pad) + j % done, int32);
      if_own(seat, slot, count, [&] {
        for (int r = 0; r < stage.radix; ++r)
          write_complex(*shared_, first, r * stage.done, held_[slot][r]);
      });
    }
    held_.clear();
    barrier();
  }

  void take(const Exchange& exchange, int radix, const Seat& seat) {
    const auto [block, pad, pitch] = exchange;
    const int count = length_ / radix;
    for (int slot = 0; slot < slots_for(count); ++slot) {
      const Value j = item(seat, slot, count);
      const Value first =
          cast(seat.line * j.like(pitch) + j + j / j.like(block) * j.like(pad), int32);
      Complexes& own = held_.emplace_back();
      for (int r = 0; r < radix; ++r)
        own.push_back(read_complex(*shared_, first, r * (count + count / block * pad)));
    }
  }

  /// The few threads of a short line would write parts of sectors. Here the whole group goes
  /// through all its lines.
  void write_in_order() {
    const Fold fold = form_.store.fold;
    const int count = fold == Fold::unpacking   ? length_ + 1
                      : fold == Fold::hermitian ? length_ / 2 + 1
                                                : length_;
    const int lines = form_.in_registers.lines;
    const Value lane = cast(lanes_.local_index(), uint32);
    for (int slot = 0; slot < slots_for(count); ++slot) {
      const Value position = lane + lane.like(slot * threads_ * lines);
      const Seat seat{position / lane.like(count), position % lane.like(count)};
      if_((seat.line < lane.like(lines)) & exists(seat), [&] {
        const Value k = cast(seat.thread, int32);
        const Value first = cast(seat.line, int32) * stages_.back().exchange.pitch;
        Complex term = read_complex(
            *shared_, first + (count > length_ ? select(k == length_, k.like(0), k) : k));
        if (fold == Fold::unpacking) {
          const Complex high = read_complex(*shared_, first + select(k == 0, k, length_ - k));
          set(term, Lines::unpack(term, high, lines_.real_root(k))[0]);
        }
        lines_.write(lines_.numbered(number_of(seat)), k, 0, {term});
      });
    }
  }

  /// A thread takes terms k and h - k together.
  void unpack(const Seat& seat) {
    const Stage& last = stages_.back();
    // Only in a convolution is the packed spectrum shorter than the line.
    const Value half = form_.convolves ? lines_.packed_length() : Value(int32, length_);
    const int count = (form_.convolves ? (length_ + 1) / 2 : length_) / 2 + 1;
    const Value thread = cast(seat.thread, int32),
                first = cast(seat.line, int32) * last.exchange.pitch;
    const auto packed = [&](const Value& k) {
      return lines_.packed_term(read_complex(*shared_, first + k), k);
    };
    if_(exists(seat), [&] {
      const Line line = lines_.numbered(number_of(seat));
      const Complexes roots = lines_.real_roots(thread, thread.like(threads_), slots_for(count));
      for (int slot = 0; slot < slots_for(count); ++slot) {
        const Value k = thread + slot * threads_;
        const auto write_both = [&] {
          const Complex low = packed(k);
          const Complex high = packed(slot == 0 ? select(k == 0, k, half - k) : half - k);
          const auto [term, mirrored] = Lines::unpack(low, high, roots[slot]);
          lines_.write(line, k, 0, {term});
          lines_.write(line, half - k, 0, {mirrored});
        };
        form_.convolves ? void(if_(k * 2 <= half, write_both))
                        : if_own(seat, slot, count, write_both);
      }
    });
  }

  const AnyLanes& lanes_;
  Lines& lines_;
  const AnyArray &roots_, &filter_;
  const PassForm& form_ = lines_.form;
  const int threads_ = form_.in_registers.threads;
  const int length_ = std::accumulate(form_.in_registers.radices.begin(),
                                      form_.in_registers.radices.end(), 1, std::multiplies());
  std::vector<Stage> stages_;
  std::optional<AnyArray> shared_;
  bool has_shared_ = false;
  /// The thread's butterflies.
  std::vector<Complexes> held_;
};

}  // namespace

void emit_in_registers(const AnyLanes& lanes, Lines& lines, const AnyArray& roots,
                       const AnyArray& filter) {
  RegisterEmitter(lanes, lines, roots, filter).run();
}

}  // namespace lanewise::detail::fourier
