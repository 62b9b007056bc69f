// Signs a player in, buys a sword, submits a score and reads the ranking, all on one stream.
//
//   make -C examples/cpp
//   target/cpp/client 127.0.0.1:7420 gamenode.token
#include <grpcpp/grpcpp.h>

#include <fstream>
#include <iostream>
#include <stdexcept>

#include "gamenode.grpc.pb.h"

using namespace gamenode::v1;
using Stream = grpc::ClientReaderWriter<Requests, Replies>;

// Waits for each reply. A real server sends many requests at once and matches replies by tag.
Reply call(Stream& stream, const Request& request) {
  Requests requests;
  *requests.add_requests() = request;
  Replies replies;
  stream.Write(requests);
  while (replies.replies().empty()) {
    if (!stream.Read(&replies)) throw std::runtime_error(stream.Finish().error_message());
  }
  const Reply& reply = replies.replies(0);
  if (reply.has_failure()) throw std::runtime_error(reply.failure().message());
  return reply;
}

void play(Stream& stream) {
  Request login;
  login.mutable_login()->set_account("ada@example.com");
  NewRow* newcomer = login.mutable_login()->add_sign_up();
  newcomer->set_table("player");
  (*newcomer->mutable_values())["nickname"].set_text("Ada");
  (*newcomer->mutable_values())["gold"].set_integer(100);
  LoggedIn ada = call(stream, login).logged_in();

  Request buy;
  buy.mutable_change()->set_login(ada.login());
  Step::Add* pay = buy.mutable_change()->add_steps()->mutable_add();
  pay->set_table("player");
  pay->set_column("gold");
  pay->mutable_amount()->set_integer(-30);
  pay->mutable_floor()->set_integer(0);
  Step::Add* sword = buy.mutable_change()->add_steps()->mutable_add();
  sword->set_table("item");
  sword->add_key()->set_integer(7);
  sword->set_column("count");
  sword->mutable_amount()->set_integer(1);
  Step::Submit* score = buy.mutable_change()->add_steps()->mutable_submit();
  score->set_board("points");
  score->set_score(1200);
  Changed bought = call(stream, buy).changed();
  std::cout << "gold left: " << bought.results(0).integer() << '\n';

  Request ask;
  ask.mutable_query()->set_board("points");
  ask.mutable_query()->mutable_ranking()->set_id(ada.player().id());
  ask.mutable_query()->mutable_ranking()->set_count(10);
  Answer ranking = call(stream, ask).answer();
  std::cout << "rank " << ranking.own().rank() << " of " << ranking.total() << ": "
            << ranking.own().grade() << '\n';
}

int main(int argc, char** argv) {
  std::string token;
  if (argc != 3 || !(std::ifstream(argv[2]) >> token)) {
    std::cerr << "usage: client ADDRESS:PORT TOKEN_FILE\n";
    return 2;
  }
  auto node = Node::NewStub(grpc::CreateChannel(argv[1], grpc::InsecureChannelCredentials()));
  grpc::ClientContext context;
  context.AddMetadata("authorization", "Bearer " + token);
  auto stream = node->Play(&context);
  try {
    play(*stream);
  } catch (const std::runtime_error& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
  // Closing the stream logs her out.
  stream->WritesDone();
  for (Replies last; stream->Read(&last);) {
  }
  return stream->Finish().ok() ? 0 : 1;
}
