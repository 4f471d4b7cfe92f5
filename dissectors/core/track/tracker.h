#pragma once

#include "dissectors/core/base/result.h"
#include "dissectors/core/model/operation.h"
#include "dissectors/core/model/transport.h"
#include "dissectors/core/model/value.h"
#include "dissectors/core/track/stream.h"

namespace fabscope {

class Publisher;
class Settings;

/// Where a tracker writes what it knows, when a summary is asked for.
class Report {
 public:
  virtual ~Report() = default;

  /// The protocol's own figures for one of its flows.
  virtual void figures(const Flow& flow, Value::Object figures) = 0;
  virtual void open_operation(Operation operation) = 0;
  /// More keys under `protocols.NAME`.
  virtual void fact(std::string_view key, Value value) = 0;
  virtual void table(Table table) = 0;
  /// `address` is another address of the host that is known as `main`.
  virtual void host_alias(const Endpoint& address, const Endpoint& main) = 0;
  /// How things stand, safe for a terminal. A verdict with no fault to name ends with it.
  virtual void status(std::string clause) = 0;
};

/// Owns one protocol's flows and whatever spans them. Time reaches it through packets and Timers.
class Tracker {
 public:
  virtual ~Tracker() = default;

  /// Whether the datagram is this protocol's. `forced` skips recognition (--decode-as).
  virtual bool on_datagram(const Datagram& /*datagram*/, bool /*forced*/) { return false; }
  virtual void on_unreachable(const Unreachable& /*error*/) {}
  /// Only with Protocol::reads_dumps. The error says why the bytes are not this protocol's.
  virtual Result<> on_dump(Bytes /*memory*/, PacketRef /*dump*/) { return {}; }

  // With Carrier::tcp.
  virtual void on_connect_event(const ConnectEvent& /*dial*/) {}
  /// Asked of much unrelated traffic, so it must be cheap. Only from the start is a `no` final.
  virtual Recognition recognise(const Opening& /*opening*/) { return Recognition::no; }
  /// After a `yes`, or for --decode-as: make a StreamReader of the connection.
  virtual void follow(Connection& /*connection*/) {}

  /// The input has ended: conclude what was waiting for more evidence.
  virtual void finish() {}
  /// May be called at any time, and changes nothing.
  virtual void report(Report& report) const = 0;

  /// This UDP datagram is probably kFramesAhead away. For prefetching only.
  virtual void expect(const Glimpse& /*datagram*/) {}
};

struct TrackerSetup {
  Publisher& out;
  const Settings& settings;
  Tracker* below;  ///< the tracker of Protocol::below
};

}  // namespace fabscope
