# On Debian: apt-get install g++ make pkg-config libgrpc++-dev libprotobuf-dev protobuf-compiler-grpc
OUT = ../../target/cpp

$(OUT)/client: client.cc ../../proto/gamenode.proto
	mkdir -p $(OUT)
	protoc -I ../../proto --cpp_out=$(OUT) --grpc_out=$(OUT) \
		--plugin=protoc-gen-grpc=$$(command -v grpc_cpp_plugin) gamenode.proto
	$(CXX) -std=c++17 -I $(OUT) -o $@ client.cc $(OUT)/gamenode.pb.cc $(OUT)/gamenode.grpc.pb.cc \
		$$(pkg-config --cflags --libs grpc++ protobuf)
