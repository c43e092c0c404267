#include "timer_net/timers/memory.hpp"

#include <type_traits>

#include "ltddm/fields.hpp"

namespace ltddm::timer_net {
namespace {

template <std::size_t kNumber>
using Primitive = std::tuple_element_t<kNumber, Primitives>;

constexpr std::size_t kPrimitives = std::tuple_size_v<Primitives>;

// Gives `visit(number)`, where the number is a constant.
template <std::size_t kNumber = 0>
[[gnu::always_inline]] inline decltype(auto) with_primitive(int number, auto visit) {
  static_assert(Primitive<kNumber>::kNumber == kNumber);
  if constexpr (kNumber + 1 < kPrimitives) {
    if (number != kNumber) return with_primitive<kNumber + 1>(number, visit);
  }
  return visit(std::integral_constant<std::size_t, kNumber>());
}

std::span<const Kind> kinds_of(int primitive) {
  return with_primitive(
      primitive, [](auto number) { return std::span<const Kind>(Primitive<number()>::kKinds); });
}

template <class... All>
std::tuple<All...> each_from(const Hearing& hearing, std::type_identity<std::tuple<All...>>) {
  return {All(hearing)...};
}

}  // namespace

const Kind& Dial::kind() const { return kinds_of(primitive)[form]; }

std::vector<int> Dial::marks() const {
  std::vector<int> named;
  for (const Term& term : terms) {
    if (term.weight > 0 && term.mark >= 0) named.push_back(term.mark);
  }
  if (has(kCued) && named.empty()) named.push_back(cue);
  if (has(kOfMark)) named.push_back(of);
  return named;
}

bool Dial::hears(const Hearing& hearing, int mark) const {
  if (!has(kHearsNamed)) return !has(kHearsNone);
  if (has(kHearsRivals) && hearing.marks[of].excludes(mark)) return true;
  if (has(kHearsOne)) return mark == of;
  return hearing.same_source(mark, of) || (has(kCued) && hearing.same_source(mark, cue));
}

std::vector<Timer> search(const Past& past) {
  std::vector<Timer> found;
  for (std::size_t primitive = 0; primitive < kPrimitives; ++primitive) {
    with_primitive(static_cast<int>(primitive),
                   [&](auto number) { Primitive<number()>::search(past, found); });
  }
  return found;
}

std::vector<std::string> kinds_of_timer() {
  std::vector<std::string> names;
  for (std::size_t primitive = 0; primitive < kPrimitives; ++primitive) {
    for (const Kind& kind : kinds_of(static_cast<int>(primitive))) names.emplace_back(kind.name);
  }
  return names;
}

bool can_read(const Dial& dial, const Hearing& hearing) {
  if (std::cmp_greater_equal(dial.primitive, kPrimitives)) return false;
  if (dial.form >= std::ssize(kinds_of(dial.primitive))) return false;
  if (dial.has(kOfMark) && dial.of >= std::ssize(hearing.marks)) return false;
  return with_primitive(dial.primitive,
                        [&](auto number) { return Primitive<number()>::can_read(dial, hearing); });
}

std::vector<std::vector<int>> affected_by_marks(const Hearing& hearing,
                                                std::span<const Timer> timers) {
  std::vector<std::vector<int>> affected(hearing.marks.size());
  for (int timer = 0; timer < std::ssize(timers); ++timer) {
    for (int mark = 0; mark < std::ssize(affected); ++mark) {
      if (timers[timer].dial.hears(hearing, mark)) affected[mark].push_back(timer);
    }
  }
  return affected;
}

Memory::Memory(const Hearing& hearing, std::span<const Timer> timers)
    : Recent(hearing), primitives_(each_from(hearing, std::type_identity<Primitives>())) {
  for (const Timer& timer : timers) {
    parts_.push_back(with_primitive(timer.dial.primitive, [&](auto number) {
      return std::get<number()>(primitives_).add(timer.dial, hearing);
    }));
  }
}

[[gnu::noinline]] void Memory::note(double step, int mark) {
  const Heard heard = Recent::note(step, mark);
  std::apply([&](auto&... primitive) { (primitive.note(heard, *this), ...); }, primitives_);
}

[[gnu::noinline]] Reading Memory::read(std::size_t timer, const Dial& dial, double step) const {
  return with_primitive(dial.primitive, [&](auto number) {
    return std::get<number()>(primitives_).read(dial, parts_[timer], *this, step);
  });
}

template <class Io>
void Memory::fields(Io& io) {
  Recent::fields(io);
  std::apply([&](auto&... primitive) { (primitive.fields(io), ...); }, primitives_);
}

template void Memory::fields(FieldWriter&);
template void Memory::fields(FieldReader&);

}  // namespace ltddm::timer_net
