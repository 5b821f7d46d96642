/// A queue in one ring of memory. Unlike `std::deque` it takes none until it is used, and a fabric
/// has millions. Adding an item may move the others.
#pragma once

#include <boost/stl_interfaces/iterator_interface.hpp>
#include <cassert>
#include <cstdint>
#include <memory>
#include <utility>

#include "core/prefetch.h"

namespace weft {

template <class Item>
class Fifo {
 public:
  using value_type = Item;

  template <class Seen>
  class Iterator
      : public boost::stl_interfaces::iterator_interface<Iterator<Seen>,
                                                         std::random_access_iterator_tag, Seen> {
   public:
    Iterator() = default;
    Iterator(const Fifo* queue, std::ptrdiff_t index) : queue_(queue), index_(index) {}

    Seen& operator*() const { return *queue_->slot(static_cast<std::size_t>(index_)); }
    Iterator& operator+=(std::ptrdiff_t steps) {
      index_ += steps;
      return *this;
    }
    std::ptrdiff_t operator-(Iterator other) const { return index_ - other.index_; }

   private:
    const Fifo* queue_ = nullptr;
    std::ptrdiff_t index_ = 0;
  };

  Fifo() = default;
  Fifo(Fifo&& other) noexcept { swap(other); }
  Fifo& operator=(Fifo&& other) noexcept {
    Fifo{std::move(other)}.swap(*this);
    return *this;
  }
  ~Fifo() {
    clear();
    if (ring_ != nullptr) std::allocator<Item>{}.deallocate(ring_, capacity_);
  }

  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] Item& operator[](std::size_t index) const {
    assert(index < size_);
    return *slot(index);
  }
  [[nodiscard]] Item& front() const { return (*this)[0]; }
  [[nodiscard]] Item& back() const { return (*this)[size_ - 1]; }
  [[nodiscard]] Iterator<Item> begin() { return {this, 0}; }
  [[nodiscard]] Iterator<Item> end() { return {this, size_}; }
  [[nodiscard]] Iterator<const Item> begin() const { return {this, 0}; }
  [[nodiscard]] Iterator<const Item> end() const { return {this, size_}; }

  void push_back(Item item) { emplace_back(std::move(item)); }
  /// The arguments must not refer to an item of the queue.
  Item& emplace_back(auto&&... arguments) {
    if (size_ == capacity_) grow();
    return *std::construct_at(slot(size_++), std::forward<decltype(arguments)>(arguments)...);
  }
  void pop_front() {
    std::destroy_at(&front());
    // A queue that is mostly empty then keeps to one line of the cache.
    first_ = --size_ == 0 ? 0 : first_ + 1;
  }
  void pop_back() {
    std::destroy_at(&back());
    --size_;
  }
  void clear() {
    while (!empty()) pop_back();
  }

  /// Where the next item leaves, and where the next comes.
  void prefetch_ends() const {
    if (ring_ == nullptr) return;
    prefetch(slot(0), sizeof(Item));
    prefetch(slot(size_), sizeof(Item));
  }

 private:
  [[nodiscard]] Item* slot(std::size_t index) const {
    return ring_ + ((first_ + index) & (capacity_ - 1));
  }

  void swap(Fifo& other) noexcept {
    std::swap(ring_, other.ring_);
    std::swap(capacity_, other.capacity_);
    std::swap(first_, other.first_);
    std::swap(size_, other.size_);
  }

  [[gnu::noinline]] void grow() {
    Fifo larger;
    const std::uint32_t capacity = capacity_ == 0 ? 2 : capacity_ * 2;
    larger.ring_ = std::allocator<Item>{}.allocate(capacity);
    larger.capacity_ = capacity;
    for (Item& item : *this) std::construct_at(larger.slot(larger.size_++), std::move(item));
    swap(larger);
  }

  Item* ring_ = nullptr;
  /// Zero or a power of two.
  std::uint32_t capacity_ = 0;
  std::uint32_t first_ = 0;
  std::uint32_t size_ = 0;
};

}  // namespace weft
