#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>
#include <thread>

#include <netinet/in.h>

#include "dissectors/core/base/result.h"

namespace fabscope::cli {

/// Serves one page of text, from one thread that waits on no client. prometheus-cpp's own server gives each
/// connection a thread from a fixed pool, so idle connections lock scrapes out.
class HttpServer {
 public:
  struct Page {
    std::string path;
    std::string content_type;
    std::function<std::string()> body;  ///< called on the server's thread
  };

  /// The error is the system's reason.
  static Result<std::unique_ptr<HttpServer>> listen(sockaddr_in address, Page page);

  /// Takes over a listening socket.
  HttpServer(int listener, Page page);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  std::uint16_t port() const;

 private:
  struct Client;

  void run();
  void accept_client();
  /// `reply` is shared by the requests of one round, and made by the first that needs it.
  void read_request(Client& client, std::shared_ptr<const std::string>& reply) const;

  int listener_;
  Page page_;
  std::list<Client> clients_;  // oldest first
  std::thread thread_;
};

}  // namespace fabscope::cli
