// On a processor a group is one vector, whose lanes run along a row, and tiles lie in the thread's
// scratch memory. A loop fills each one that must be kept, and computes on the way the elementwise
// work that leads to it. The interpreter runs the same code with one lane.
//
// A tile is kept as panels that are one vector wide, which is how a product wants its factors.
#include <functional>
#include <map>

#include "passes/tiles/access.hpp"
#include "passes/tiles/expander.hpp"

namespace lanewise::detail::passes {
namespace {

class MemoryExpander : public Expander {
 public:
  MemoryExpander(const TileSides& its_sides, const Context& its_context)
      : Expander(its_sides, its_context,
                 its_context.target.passes == 0 ? 1 : its_context.target.known_subgroup_size()),
        is_kept_(in.instrs.size()) {
    find_kept(in.body);
  }

 private:
  struct Buffer {
    int array;
    Sides sides;
    Expr start;
  };
  /// A row or a column: `block + within`, where `block` is a multiple of the lanes.
  struct Index {
    Expr block, within;
    bool is_vector = false;

    Expr whole() const { return block + within; }
  };
  struct Point {
    Index at[2];
    std::map<std::pair<Value, bool>, Expr> known = {};
  };
  using Element = std::function<Expr(Point&)>;

  /// Work is not repeated for a second use, for each row of a wider tile, or in a loop.
  void find_kept(const Block& block) {
    for (const Value value : block) {
      const Instr& instr = in[value];
      for (const Value operand : instr.args) {
        const bool is_repeated = uses[operand] > 1 || operand < block.front() ||
                                 (ir::is_pure(instr.op) && !ir::has(instr.op, ir::trait::tiled) &&
                                  sides[operand] != sides[value]);
        if (is_repeated && !sides.is_positional(operand)) is_kept_[operand] = true;
      }
      find_kept(instr.body);
      find_kept(instr.else_body);
    }
  }

  int size_of_buffer(Sides shape) const {
    return shape.rows * (shape.columns == 1 ? 1 : std::max(shape.columns, threads));
  }
  Buffer new_buffer(DType type, Sides shape, std::int64_t count = 1) {
    return {add_array(Role::shared, type, count * size_of_buffer(shape)), shape, {}};
  }

  Index scalar(Expr position) const { return {position & -threads, position & (threads - 1)}; }
  Index vector(Expr panel) const { return {panel * threads, thread, threads > 1}; }

  Expr offset(const Buffer& buffer, const Index& row, const Index& column) {
    const auto [rows, columns] = buffer.sides;
    Expr result = rows == 1 ? number(0) : row.whole();
    if (row.is_vector && rows < threads) result = result & (rows - 1);
    if (columns > 1) result = column.block * rows + result * threads + column.within;
    return buffer.start.builder != nullptr ? buffer.start + result : result;
  }
  Expr read(const Buffer& buffer, const Index& row, const Index& column) {
    return out.read(buffer.array, offset(buffer, row, column));
  }
  void write(const Buffer& buffer, const Point& point, Expr element) {
    out.write(buffer.array, offset(buffer, point.at[0], point.at[1]), element);
  }

  void repeat(int count, const std::function<void(Expr)>& body) {
    count == 1 ? body(number(0)) : out.for_(number(0), number(count), body);
  }
  int panels_of(Sides shape) const { return (shape.columns - 1) / threads + 1; }
  Index column_at(Sides shape, Expr panel) {
    return shape.columns == 1 ? scalar(number(0)) : vector(panel);
  }

  /// A parameter is walked by rows, and a buffer by panels.
  void each(Sides shape, bool by_rows, const std::function<void(Point&)>& visit) {
    const int counts[2] = {panels_of(shape), shape.rows};
    repeat(counts[by_rows ? 1 : 0], [&](Expr outer) {
      repeat(counts[by_rows ? 0 : 1], [&](Expr inner) {
        Point point{{scalar(by_rows ? outer : inner), column_at(shape, by_rows ? inner : outer)}};
        visit(point);
      });
    });
  }
  Buffer filled(const Buffer& buffer, const Element& element) {
    each(buffer.sides, false, [&](Point& point) { write(buffer, point, element(point)); });
    return buffer;
  }
  Buffer filled(const Buffer& buffer, Value value) {
    return filled(buffer, [&](Point& point) {
      return at(value, point).cast(out.program().arrays[buffer.array].element.fields[0].type);
    });
  }

  Expr at(Value value, Point& point, bool is_turned = false) {
    if (!sides[value].is_tile()) return out.at(new_value[value]);
    if (const auto found = point.known.find({value, is_turned}); found != point.known.end())
      return found->second;
    out.require_stack();
    const Expr result = compute(value, point, is_turned);
    return point.known[{value, is_turned}] = result;
  }

  Expr compute(Value value, Point& point, bool is_turned) {
    const Index& row = point.at[is_turned ? 1 : 0];
    const Index& column = point.at[is_turned ? 0 : 1];
    if (buffers_.contains(value)) return read(buffers_.at(value), row, column);
    const Instr& instr = in[value];
    switch (instr.op) {
      case Op::tile_column: return column.whole();
      case Op::tile_inside: return accesses_.at(value).holds(row.whole(), column.whole());
      case Op::tile_turn: return at(instr.args[0], point, !is_turned);
      case Op::tile_spread: return at(instr.args[0], point, is_turned);
      default: break;
    }
    Instr single = instr;
    for (Value& operand : single.args) operand = at(operand, point, is_turned);
    return out.emit(std::move(single));
  }

  Value expand(Value value, const Instr& instr) override {
    const Sides own = sides[value];
    if (instr.op == Op::argument || instr.op == Op::result) {
      buffers_[value] = buffers_.at(joins.read_by(value));
    } else if (instr.op == Op::declare || sides.is_tile_in_cell(instr)) {
      access_cell(value, instr);
    } else if (ir::is_tile_access(instr)) {
      access_parameter(value, instr);
    } else if (instr.op == Op::tile_product) {
      buffers_[value] = multiply(value, instr);
    } else if (instr.op == Op::tile_reduce) {
      buffers_[value] = reduce(instr);
    } else if (instr.op == Op::tile_inside) {
      accesses_.try_emplace(value, out, context, translated(instr));
    } else if (instr.op == Op::check) {
      const Sides shape = sides[instr.args[0]];
      each(shape, false, [&](Point& point) {
        out.apply(Op::check, {at(instr.args[0], point) | (thread >= shape.columns)});
      });
      return ir::no_value;
    } else if (is_kept_[value] && own.is_tile()) {
      const Buffer buffer = filled(new_buffer(instr.type, own), value);
      buffers_[value] = buffer;
    }
    if (own.is_tile() || ir::acts(instr.op)) return ir::no_value;
    Point only{{scalar(number(0)), scalar(number(0))}};
    return compute(value, only, false);
  }

  void declare(Value join) override { buffers_[join] = new_buffer(joins[join].type, sides[join]); }

  Buffer filled(const Buffer& buffer, const Buffer& source) {
    return filled(buffer, [&](Point& point) { return read(source, point.at[0], point.at[1]); });
  }

  /// The next state of a loop may come from the present one, so it is made elsewhere first.
  void hand_over(Value passer, const std::vector<Handover>& tiles) override {
    const bool repeats = !ir::is_loop(in[passer].op) && !tiles.empty() &&
                         ir::is_loop(in[joins.target_of(passer)].op);
    std::vector<std::pair<Buffer, Buffer>> copies;
    for (const auto& [join, source] : tiles) {
      const Buffer& target = buffers_.at(join);
      const bool is_ready = buffers_.contains(source) && in[source].op != Op::argument;
      if (is_ready && buffers_.at(source).array == target.array) continue;
      const Buffer room =
          repeats && !is_ready ? new_buffer(joins[join].type, target.sides) : target;
      if (!is_ready) filled(room, source);
      if (is_ready || repeats) copies.emplace_back(target, is_ready ? buffers_.at(source) : room);
    }
    for (const auto& [target, source] : copies) filled(target, source);
  }

  Expr share(Expr value) override { return threads == 1 ? value : shuffled(value, number(0)); }

  void access_cell(Value value, const Instr& instr) {
    const Value cell = sides.cell_of(instr.array);
    const ir::Array& array = in.arrays[instr.array];
    const auto slot = [&](Expr position) {
      Buffer buffer = buffers_.at(cell);
      buffer.start = position * size_of_buffer(buffer.sides);
      return buffer;
    };
    const DType type = array.element.fields[0].type;
    if (instr.op == Op::declare) {
      buffers_[cell] = new_buffer(type, sides[cell], array.shape.size());
      if (!array.zeroed) return;
      repeat(static_cast<int>(array.shape.size()), [&](Expr position) {
        filled(slot(position), [&](Point&) { return out.constant(type, 0); });
      });
    } else if (instr.op == Op::store) {
      filled(slot(slot_of(instr)), instr.args.back());
    } else {
      buffers_[value] = filled(new_buffer(type, sides[cell]), slot(slot_of(instr)));
    }
  }

  void access_parameter(Value value, const Instr& instr) {
    const TileAccess whole(out, context, translated(instr));
    whole.report();
    const bool loads = instr.op == Op::load;
    if (loads) buffers_[value] = new_buffer(instr.type, whole.sides);
    each(whole.sides, true, [&](Point& point) {
      const Value operand = loads ? ir::no_value : at(instr.args.back(), point).value;
      const auto perform = [&](Expr done) {
        if (loads) write(buffers_.at(value), point, done);
      };
      const Expr row = point.at[0].whole();
      const Index& column = point.at[1];
      if (context.target.passes == 0)
        return perform(whole.perform_checked(row, column.whole(), operand));
      const Expr place = whole.offset(row, column.whole());
      const Expr is_inside = whole.holds(row, column.whole());
      if (whole.sides.columns < threads) {
        const Expr is_own = thread < whole.sides.columns;
        return perform(whole.perform(
            place, loads && !column.is_vector ? is_inside : is_inside & is_own, operand));
      }
      // A mask is slow, so only the vector at an edge has one.
      out.if_(
          whole.holds(row, column.block + (threads - 1)),
          [&] { perform(whole.perform(place, out.boolean(true), operand)); },
          [&] { perform(whole.perform(place, is_inside, operand)); });
    });
  }

  Buffer reduce(const Instr& instr) {
    const auto combine = static_cast<Op>(instr.bits);
    const int axis = instr.field;
    Sides left = Sides::of(instr);
    Element element = [&](Point& point) { return at(instr.args[0], point); };
    Buffer folded{};
    while (left[axis] > (axis == 0 ? 1 : threads)) {
      left[axis] /= 2;
      folded = filled(new_buffer(instr.type, left), [&](Point& point) {
        Point other{{point.at[0], point.at[1]}};
        other.at[axis] = axis == 0 || threads == 1
                             ? scalar(point.at[axis].whole() + left[axis])
                             : Index{point.at[1].block + left[1], thread, true};
        return out.apply(combine, {element(point), element(other)});
      });
      element = [this, folded](Point& point) { return read(folded, point.at[0], point.at[1]); };
    }
    if (left[axis] == 1) return folded;
    return filled(new_buffer(instr.type, {left.rows, 1}), [&](Point& point) {
      Point row{{point.at[0], vector(number(0))}};
      Expr total = element(row);
      for (int distance = left.columns / 2; distance > 0; distance /= 2)
        total = out.apply(combine, {total, shuffled(total, thread ^ distance)});
      return share(total);
    });
  }

  Buffer factor(const Instr& product, int position) {
    const Value value = product.args[position];
    const Sides shape = operand_sides(product, position);
    if (buffers_.contains(value) && sides[value] == shape && in[value].type == product.type)
      return buffers_.at(value);
    return filled(new_buffer(product.type, shape), value);
  }

  /// A total that a loop carries is added to in place.
  Buffer room_for(Value value, const Instr& product) {
    const Value total = product.args[2];
    if (in[total].op == Op::argument && uses[total] == 1 && sides[total] == sides[value] &&
        sides[value].is_tile()) {
      const ir::Join& join = joins[joins.read_by(total)];
      if (join.sources.size() == 2 && join.sources[1] == value &&
          std::ranges::count(in[join.owner].body, value) != 0)
        return buffers_.at(total);
    }
    return new_buffer(product.type, Sides::of(product));
  }

  Buffer multiply(Value value, const Instr& instr) {
    const Buffer a = factor(instr, 0), b = factor(instr, 1), c = room_for(value, instr);
    // With a vector of `b` and an element of `a`, these rows' sums fill the registers.
    const int most = (threads == 32 ? 12 : 6) / (size_of(instr.type) == 8 ? 3 : 1);
    const int rows = c.sides.rows;
    // Two rows alone would wait for each other's results, so the last ones are shared out.
    const int rest = rows % most == 0 ? 0 : std::min(rows, rows % most + most);
    repeat(panels_of(c.sides), [&](Expr panel) {
      const Index column = column_at(c.sides, panel);
      const auto multiply_blocks = [&](int first, int count, int height) {
        if (count == 0) return;
        repeat(count, [&](Expr block) {
          multiply_rows(instr, a, b, c, block * height + first, height, column);
        });
      };
      multiply_blocks(0, (rows - rest) / most, most);
      const int parts = rest > most ? 2 : rest > 0 ? 1 : 0;
      multiply_blocks(rows - rest, parts, rest / std::max(parts, 1));
    });
    return c;
  }

  void multiply_rows(const Instr& instr, const Buffer& a, const Buffer& b, const Buffer& c,
                     Expr top, int height, const Index& column) {
    std::vector<Point> points;
    Block sums;
    for (int r = 0; r < height; ++r) {
      points.push_back({{{top, number(r)}, column}});
      // A turned tile takes its column from this row.
      Point start{{scalar(top + r), column}};
      sums.push_back(out.variable(at(instr.args[2], start)));
    }
    const int run = std::min(instr.field, threads);
    repeat(instr.field / run, [&](Expr part) {
      for (int k = 0; k < run; ++k) {
        const Index depth{part * run, number(k)};
        const Expr right = read(b, depth, column);
        for (int r = 0; r < height; ++r) {
          const Expr left = read(a, points[r].at[0], depth);
          const Expr sum = out.get(sums[r]);
          out.set(sums[r], is_float(instr.type) ? out.apply(Op::fma, {left, right, sum})
                                                : left * right + sum);
        }
      }
    });
    for (int r = 0; r < height; ++r) write(c, points[r], out.get(sums[r]));
  }

  std::vector<bool> is_kept_;
  std::map<Value, Buffer> buffers_;
  std::map<Value, TileAccess> accesses_;
};

}  // namespace

Program expand_in_memory(const TileSides& sides, const Context& context) {
  return MemoryExpander(sides, context).run();
}

}  // namespace lanewise::detail::passes
