adrank_folder(PUBLIC adrank_health_stubs adrank_server_reload adrank_stubs
              PRIVATE gRPC::grpc++_reflection OpenSSL::SSL)
# See send_batch.h.
target_link_options(adrank_server_transport INTERFACE LINKER:--wrap=sendmsg LINKER:--undefined=__wrap_sendmsg)
