adrank_proto_library(adrank_messages ROOT "${CMAKE_CURRENT_SOURCE_DIR}" FILES
  adrank/v1/ad_service.proto
  adrank/v1/admin_service.proto
  adrank/v1/billing_token.proto
  adrank/v1/model.proto
  adrank/v1/policy.proto)

adrank_proto_library(adrank_stubs GRPC ROOT "${CMAKE_CURRENT_SOURCE_DIR}" FILES
  adrank/v1/ad_service.proto
  adrank/v1/admin_service.proto)
target_link_libraries(adrank_stubs PUBLIC adrank_messages)
