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

# What the commands of `adrank` return and remember, which an ad server does not need.
if(ADRANK_BUILD_PROGRAMS)
  file(GLOB results CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
       adrank/v1/results/*.proto adrank/v1/history/*.proto)
  adrank_proto_library(adrank_results ROOT "${CMAKE_CURRENT_SOURCE_DIR}" FILES ${results})
  target_link_libraries(adrank_results PUBLIC adrank_messages)
endif()
