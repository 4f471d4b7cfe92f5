#include "cli/fabdump/http_server.h"

#include <array>
#include <cerrno>
#include <cstring>
#include <vector>

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/common/signals.h"
#include "cli/fabdump/limits.h"

namespace fabscope::cli {
namespace {

constexpr std::size_t kLongestRequest = 16 << 10;

std::shared_ptr<const std::string> http_reply(std::string_view status, std::string_view type = "text/plain",
                                              std::string_view body = {}) {
  return std::make_shared<const std::string>(
      fmt::format("HTTP/1.1 {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}",
                  status, type, body.size(), body));
}

}  // namespace

struct HttpServer::Client {
  explicit Client(int descriptor) : socket(descriptor) {}
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() { close(socket); }

  void send_reply() {
    const ssize_t count = send(socket, unsent.data(), unsent.size(), MSG_NOSIGNAL);
    if (count > 0) unsent.remove_prefix(static_cast<std::size_t>(count));
    done = unsent.empty() || (count < 0 && errno != EAGAIN);
  }

  int socket;
  std::string request;
  std::shared_ptr<const std::string> reply;
  std::string_view unsent;
  bool done = false;
};

Result<std::unique_ptr<HttpServer>> HttpServer::listen(sockaddr_in address, Page page) {
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  const int on = 1;
  if (listener >= 0 && setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
      bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
      ::listen(listener, SOMAXCONN) == 0) {
    return std::make_unique<HttpServer>(listener, std::move(page));
  }
  auto error = failure("{}", std::strerror(errno));
  close(listener);
  return error;
}

HttpServer::HttpServer(int listener, Page page)
    : listener_(listener), page_(std::move(page)), thread_([this] { run(); }) {}

HttpServer::~HttpServer() {
  shutdown(listener_, SHUT_RDWR);  // run() sees POLLHUP
  thread_.join();
  close(listener_);
}

std::uint16_t HttpServer::port() const {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin_port);
}

void HttpServer::run() {
  block_signals_in_this_thread();
  for (std::vector<pollfd> watched;;) {
    watched.assign(1, {listener_, POLLIN, 0});
    for (const Client& client : clients_) {
      watched.push_back({client.socket, static_cast<short>(client.reply ? POLLOUT : POLLIN), 0});
    }
    poll(watched.data(), watched.size(), -1);
    if ((watched.front().revents & POLLHUP) != 0) return;

    std::shared_ptr<const std::string> reply;
    auto events = watched.begin();
    for (Client& client : clients_) {
      if ((++events)->revents == 0) continue;
      if (!client.reply) read_request(client, reply);
      if (client.reply) client.send_reply();
    }
    clients_.remove_if([](const Client& client) { return client.done; });
    if (watched.front().revents != 0) accept_client();
  }
}

void HttpServer::accept_client() {
  const int socket = accept4(listener_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  const bool out_of_descriptors = socket < 0 && (errno == EMFILE || errno == ENFILE);
  if (socket >= 0) clients_.emplace_back(socket);
  if (clients_.size() > (out_of_descriptors ? 0 : limit.metrics_clients.cap)) clients_.pop_front();
}

void HttpServer::read_request(Client& client, std::shared_ptr<const std::string>& reply) const {
  std::array<char, 4096> buffer{};
  const ssize_t count = recv(client.socket, buffer.data(), buffer.size(), 0);
  if (count > 0) client.request.append(buffer.data(), static_cast<std::size_t>(count));
  client.done = count == 0 || (count < 0 && errno != EAGAIN) || client.request.size() > kLongestRequest;
  const std::string_view request = client.request;
  if (client.done || (request.find("\n\r\n") == request.npos && request.find("\n\n") == request.npos)) return;

  constexpr std::string_view kGet = "GET ";
  if (!request.starts_with(kGet)) {
    client.reply = http_reply("501 Not Implemented");
  } else if (request.substr(kGet.size(), request.find_first_of(" ?", kGet.size()) - kGet.size()) !=
             page_.path) {
    client.reply = http_reply("404 Not Found");
  } else {
    if (!reply) reply = http_reply("200 OK", page_.content_type, page_.body());
    client.reply = reply;
  }
  client.unsent = *client.reply;
}

}  // namespace fabscope::cli
