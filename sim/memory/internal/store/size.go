package store

import (
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// The defaults of etcd and of its client.
const (
	serverLimit = 3 << 19
	clientLimit = 2 << 20
	// raftHeader is about what etcd adds to a request before it measures it.
	raftHeader = 18
)

// checkSize refuses what etcd would, with etcd's own errors: the handlers look
// for them, and try again without managedFields.
func checkSize(key string, data []byte, replaces *record, readBack bool) error {
	if len(data)+len(key) < serverLimit/4 {
		return nil
	}
	unchanged := &pb.Compare_ModRevision{}
	if replaces != nil {
		unchanged.ModRevision = int64(replaces.revision)
	}
	transaction := &pb.TxnRequest{
		Compare: []*pb.Compare{{Target: pb.Compare_MOD, Key: []byte(key), TargetUnion: unchanged}},
		Success: []*pb.RequestOp{{Request: &pb.RequestOp_RequestPut{RequestPut: &pb.PutRequest{Key: []byte(key), Value: data}}}},
	}
	if readBack {
		transaction.Failure = []*pb.RequestOp{{Request: &pb.RequestOp_RequestRange{RequestRange: &pb.RangeRequest{Key: []byte(key)}}}}
	}
	switch size := proto.Size(transaction); {
	case size > clientLimit:
		return status.Errorf(codes.ResourceExhausted, "trying to send message larger than max (%d vs. %d)", size, clientLimit)
	case size+raftHeader > serverLimit:
		return rpctypes.ErrRequestTooLarge
	}
	return nil
}
